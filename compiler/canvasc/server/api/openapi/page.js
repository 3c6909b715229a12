// Starts Swagger UI. Only a key's holder is shown the workflows, so the document is loaded
// again when a key is given or withdrawn.

let key = null;

async function loadDocument(system) {
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const response = await fetch("openapi.json", { headers });
  if (response.ok) {
    system.specActions.updateSpec(await response.text());
  } else {
    const { error } = await response.json();
    system.errActions.newAuthErr({ authId: "bearer", source: "auth", message: error.message });
  }
}

function thenReload(keyIn) {
  return (original, system) => (payload) => {
    key = keyIn(payload);
    system.errActions.clear({ type: "auth" });
    loadDocument(system);
    return original(payload);
  };
}

const wrapActions = {
  authorize: thenReload((payload) => payload.bearer.value),
  logout: thenReload(() => null),
};

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#page",
  validatorUrl: null,
  plugins: [{ statePlugins: { auth: { wrapActions } } }],
});
