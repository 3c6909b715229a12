/** Edits a text that names something: a model, a function, a tool or a file. */
import { useEffect, useRef } from "react";
import type { Draft } from "../../model/draft";
import { useCardDetails } from "../../state/cards";
import { edit, useEditor } from "../../state/editor";
import { get, isEmpty, type Path, put, textAt } from "../../text/fields";
import { isObject, newObject } from "../../text/json";
import { type FieldProps, useText, writeText } from "../fieldValues";
import { ComboBox } from "./ComboBox";
import { loadCatalog, useCatalogs } from "./catalogs";
import type { Parameter } from "./catalogTypes";
import { McpListing } from "./McpListing";
import { type Choice, KINDS, nodeLabelIn } from "./options";

export function Picker(props: FieldProps) {
  const { path, label, schema, argumentsField } = props;
  const name = schema["x-picker"] as string;
  const kind = KINDS[name] as (typeof KINDS)[string];
  const holder = path.slice(0, typeof path.at(-1) === "number" ? -2 : -1);
  const text = useText(path);
  const nodeLabel = useEditor(() => nodeLabelIn(text));
  const server = useText([...holder, "server"]);
  const nodeId = useText([...path.slice(0, 2), "id"]);
  const inherited = useCardDetails(nodeId).model;
  const textBefore = useRef("");
  const catalogs = useCatalogs();
  const load = () => void (kind.catalog && loadCatalog(kind.catalog));
  // These two describe what the field names already, so they do not wait for the list to open.
  useEffect(() => {
    if (text && (kind.catalog === "python" || kind.catalog === "canvases")) load();
  }, []);

  const choose = ({ value, provider, parameters }: Choice) =>
    edit((draft) => {
      if (provider) setProvider(draft, holder, provider, textBefore.current);
      put(draft.raw, path, value);
      if (parameters && argumentsField) {
        addArguments(draft, [...holder, argumentsField], parameters, name === "python");
      }
    });
  const remarks = (hasOptions: boolean) => {
    if (kind.catalog && !catalogs[kind.catalog]) return ["Looking…"];
    const faults = kind.catalog === "python" ? (catalogs.python?.faults ?? []) : [];
    return hasOptions || !kind.whenNone ? [...faults] : [kind.whenNone, ...faults];
  };
  const definition = catalogs.python?.definitions.find(({ ref }) => ref === text);
  return (
    <>
      <ComboBox
        path={path}
        label={label}
        text={nodeLabel ?? text}
        isAlias={nodeLabel !== undefined}
        placeholder={placeholderFor(name, holder, inherited)}
        options={() => kind.options({ holder, role: schema["x-role"] ?? "", catalogs })}
        remarks={remarks}
        onOpen={() => {
          textBefore.current = text;
          load();
        }}
        onType={(typed) => writeText(props, typed)}
        onChoose={choose}
      />
      {definition && name !== "own-tool" && (
        <small className="signature" title={definition.summary}>
          <code>{definition.signature}</code> {definition.summary}
        </small>
      )}
      {name === "mcp-tool" && <McpListing name={server} />}
    </>
  );
}

/** A node's empty model fields show the model that it calls as it is. */
function placeholderFor(picker: string, holder: Path, model: string | undefined): string {
  if (holder.at(-1) !== "modelConfig") return "Choose or type";
  const [provider, ...name] = (model ?? "").split("/");
  return (picker === "model" ? name.join("/") : provider) || "Default";
}

/** An address and a key are one provider's, and must not be sent to another. */
function setProvider(draft: Draft, config: Path, provider: string, modelBefore: string): void {
  // Without a provider, the model's name has told whose it is.
  const before = textAt(draft.raw, ...config, "provider") || modelBefore.split("/")[0];
  put(draft.raw, [...config, "provider"], provider);
  if (!before || before.toLowerCase() === provider) return;
  for (const field of ["baseUrl", "apiKeyEnvVar"]) {
    if (isEmpty(get(draft.raw, ...config, field))) continue;
    put(draft.raw, [...config, field], undefined);
    draft.notice = `The provider is now ${provider}, so Base URL and API key variable were cleared.`;
  }
}

/** Adds a row for each required parameter, and drops the empty rows of an earlier choice. */
function addArguments(
  draft: Draft,
  path: Path,
  parameters: Parameter[],
  keepsEmpty: boolean,
): void {
  const given = get(draft.raw, ...path);
  if (!isObject(given) && !isEmpty(given)) return;
  const rows = isObject(given) ? given : newObject();
  for (const name of Object.keys(rows)) {
    if (rows[name] === "") delete rows[name];
  }
  for (const { name, isRequired } of parameters) {
    if (isRequired && !(name in rows)) rows[name] = "";
  }
  put(draft.raw, path, isEmpty(rows) && !keepsEmpty ? undefined : rows);
}
