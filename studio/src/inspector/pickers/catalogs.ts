/** Holds what the server has listed for the pickers. */
import { create } from "zustand";
import { request } from "../../api";
import { notify } from "../../state/notices";
import { valueAt } from "../fieldValues";
import type { Catalogs, McpTool } from "./catalogTypes";

/** A listing is the answer of one MCP server, while it had these settings. */
interface Listing {
  settings: string;
  tools?: McpTool[];
  error?: string;
}

export type CatalogState = Partial<Catalogs> & { listings: Map<string, Listing> };

export const useCatalogs = create<CatalogState>(() => ({ listings: new Map() }));

const loading = new Set<string>();

/** Asks again each time, as files change on disk. The models do not, and are asked for once. */
export async function loadCatalog(name: keyof Catalogs): Promise<void> {
  if (loading.has(name) || (name === "models" && useCatalogs.getState().models)) return;
  loading.add(name);
  try {
    useCatalogs.setState({ [name]: await request(name) });
  } catch (error) {
    notify((error as Error).message, "error");
  } finally {
    loading.delete(name);
  }
}

const serverCalled = (name: string) => valueAt(["mcpServers", { key: name }]);

/** Returns a server's listing, unless the server's settings have changed since. */
export function listingOf(name: string, { listings }: CatalogState): Listing | undefined {
  const listing = listings.get(name);
  return listing && listing.settings === JSON.stringify(serverCalled(name)) ? listing : undefined;
}

/** This starts the server, so only a click may call it. */
export async function listTools(name: string): Promise<void> {
  const server = serverCalled(name);
  const answer = await request("mcp-tools", { name, server }).catch((error: Error) => ({
    error: error.message.replace(/^the/, "The"),
  }));
  const listing = { settings: JSON.stringify(server), ...answer };
  useCatalogs.setState(({ listings }) => ({ listings: new Map(listings).set(name, listing) }));
}
