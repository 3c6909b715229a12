/** Offers to list an MCP server's tools. That starts the server, so it waits for a click. */
import { ListRestart } from "lucide-react";
import { ActionButton, WithCode } from "../../widgets";
import { useValue } from "../fieldValues";
import { listingOf, listTools, useCatalogs } from "./catalogs";
import { namesAt } from "./options";

export function McpListing({ name, showsTools }: { name: string; showsTools?: boolean }) {
  const server = useValue(["mcpServers", { key: name }]);
  const { tools, error } = listingOf(name, useCatalogs()) ?? {};
  if (!server) return null;
  const count = tools?.length === 1 ? "1 tool" : `${tools?.length} tools`;
  const names = tools?.map((tool) => tool.name).join(", ");
  return (
    <div className="listing">
      <ActionButton className="add" onClick={() => listTools(name)}>
        <ListRestart size={13} /> List the tools of {name}
      </ActionButton>
      <small aria-live="polite">
        {!tools && "This starts the server."}
        {tools && (showsTools ? `${count}: ${names}` : `${count}, now among the suggestions.`)}
      </small>
      {error && (
        <p className="problem-message" data-severity="error" role="alert">
          <WithCode text={error} />
        </p>
      )}
    </div>
  );
}

export function McpListings() {
  useValue(["mcpServers"]);
  return namesAt(["mcpServers"]).map((name) => <McpListing key={name} name={name} />);
}
