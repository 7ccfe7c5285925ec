/** What is chosen in a graph. It lives in the address; `on` is left out for the graph's own dataset. */

import { useMemo } from "react";
import { navigate } from "wouter/use-browser-location";
import { datasetAddress, go, type Query, useParameters } from "../address";
import type { ColumnRef, Ref } from "../api/answers";
import { keyOf, refOf } from "../names";

export type Selection = { card: string | null; column: ColumnRef | null; line: string | null; opened: string[] };

export const NO_SELECTION = { on: null, column: null, edge: null };

export function useSelection(focus: Ref | null): Selection {
  const parameters = useParameters();
  const focusKey = focus && keyOf(focus);
  return useMemo(() => {
    const dataset = refOf(parameters.get("on") ?? focusKey);
    const column = parameters.get("column");
    return {
      card: dataset && keyOf(dataset),
      column: dataset && column ? { ...dataset, column } : null,
      line: parameters.get("edge"),
      opened: parameters.getAll("open"),
    };
  }, [parameters, focusKey]);
}

export function choose(dataset: Ref, column: string | null, more: Query = {}) {
  const parameters = new URLSearchParams(location.search);
  const own =
    location.pathname === "/dataset" &&
    parameters.get("namespace") === dataset.namespace &&
    parameters.get("name") === dataset.name;
  go({ on: own ? null : keyOf(dataset), column, edge: null, ...more });
}

/** Only a table's own page has a panel that says all about it. */
export function describe(dataset: Ref) {
  if (location.pathname === "/dataset") choose(dataset, null, { tab: "about" });
  else navigate(datasetAddress(dataset, { tab: "about" }));
}

export const showUses = (place: ColumnRef) => choose(place, place.column, { tab: "uses" });

export const chooseLine = (id: string | null) => go({ edge: id });

/** Adds a value to a parameter that holds several, or takes it out again. */
export function toggle(parameter: string, value: string) {
  const values = new URLSearchParams(location.search).getAll(parameter);
  go({ [parameter]: values.includes(value) ? values.filter((other) => other !== value) : [...values, value] });
}

/** Steps back from an edge to the column, and from the column to nothing. */
export function unchoose() {
  go(new URLSearchParams(location.search).has("edge") ? { edge: null } : NO_SELECTION);
}
