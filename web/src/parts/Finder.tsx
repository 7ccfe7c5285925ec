import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Columns3, Search, Table2, Workflow } from "lucide-react";
import { type KeyboardEvent, useEffect, useId, useState } from "react";
import { datasetAddress, jobAddress } from "../address";
import type { Found, SearchPage } from "../api/answers";
import { get } from "../api/client";
import { columnKey, shortJob } from "../names";

const PAUSE_MS = 120;
const ICONS = { dataset: Table2, column: Columns3, job: Workflow };

export const foundAddress = (found: Found) => (found.kind === "job" ? jobAddress(found) : datasetAddress(found));

export function FoundLine({ found }: { found: Found }) {
  const Icon = ICONS[found.kind];
  const alias = found.kind === "dataset" && found.matched?.name !== found.name && found.matched?.name;
  return (
    <span className="found">
      <Icon aria-label={found.kind} />
      <span className="name" title={found.name}>
        {found.kind === "job" ? shortJob(found.name) : found.name}
        {found.column && <b>.{found.column}</b>}
      </span>
      <span className="faint">{alias ? `also ${alias}` : found.namespace}</span>
    </span>
  );
}

function useMatches(text: string, kind: string | undefined) {
  const [q, setQ] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setQ(text), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return useQuery({
    queryKey: ["matches", q, kind],
    queryFn: ({ signal }) => get<SearchPage>("/search", { q, kind, limit: 10 }, signal),
    enabled: q !== "",
    placeholderData: keepPreviousData,
  });
}

type Props = { label: string; kind?: string; onPick: (found: Found) => void; onEnter?: (text: string) => void };

/** Searches as one types. */
export function Finder({ label, kind, onPick, onEnter }: Props) {
  const id = useId();
  const [text, setText] = useState("");
  const [focused, setFocused] = useState(false);
  const [active, setActive] = useState(-1);
  const { data, error } = useMatches(text.trim(), kind);
  const open = focused && text.trim() !== "";
  const options = (open && (data?.items.length ? data.items : data?.suggestions)) || [];

  function type(next: string) {
    setText(next);
    setActive(-1);
  }

  function pick(found: Found | undefined) {
    if (found) onPick(found);
    else onEnter?.(text.trim());
    type("");
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!open) return;
    if (event.key === "ArrowDown") setActive(Math.min(active + 1, options.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, -1));
    else if (event.key === "Enter") pick(options[active] ?? (onEnter ? undefined : options[0]));
    else if (event.key === "Escape") type("");
    else return;
    event.preventDefault();
  }

  return (
    <div className="finder">
      <Search />
      <input
        role="combobox"
        aria-label={label}
        aria-expanded={open}
        aria-controls={id}
        aria-activedescendant={options[active] && `${id}-${active}`}
        placeholder={label}
        autoComplete="off"
        spellCheck={false}
        value={text}
        onChange={(event) => type(event.target.value)}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={onKeyDown}
      />
      <div className="matches" id={id} role="listbox" hidden={!open}>
        {error ? <p>{error.message}</p> : !data && <p>Searching…</p>}
        {data?.items.length === 0 && <p>Nothing has that name.{options.length > 0 && " These come close:"}</p>}
        {options.map((found, place) => (
          <div
            key={found.kind + columnKey(found)}
            id={`${id}-${place}`}
            role="option"
            tabIndex={-1}
            aria-selected={place === active}
            // A click would come after the field's blur, which closes the list.
            onMouseDown={(event) => {
              event.preventDefault();
              pick(found);
            }}
          >
            <FoundLine found={found} />
          </div>
        ))}
        {onEnter && data?.next && <p>Press Enter for all matches.</p>}
      </div>
    </div>
  );
}
