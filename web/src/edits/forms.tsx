import { EyeOff, Spline, TagIcon, X } from "lucide-react";
import { useState } from "react";
import type { ColumnRef, Found, Ref, Tag } from "../api/answers";
import { bare } from "../names";
import { TagBadge } from "../parts/badges";
import { Finder, FoundLine } from "../parts/Finder";
import { EditButton } from "./EditButton";

type Place = Ref & { column?: string | null };

const placeOf = (place: Place) => ({ ...bare(place), column: place.column ?? null });
const nameOf = ({ name, column }: Place) => (column ? `${name}.${column}` : name);

export function SetTag({ target }: { target: ColumnRef }) {
  return (
    <EditButton
      label={
        <>
          <TagIcon /> Add a tag
        </>
      }
      title={`Tag ${nameOf(target)}`}
      edit={(form) => ({
        action: "setTag",
        target: placeOf(target),
        key: form.get("key"),
        value: form.get("value") || null,
      })}
    >
      <p className="faint">A tag follows the value downstream, and stops where it is masked.</p>
      <label className="field">
        <span>Key</span>
        <input name="key" required placeholder="pii" autoComplete="off" />
      </label>
      <label className="field">
        <span>Value (optional)</span>
        <input name="value" autoComplete="off" />
      </label>
    </EditButton>
  );
}

export function TagList({ tags, target }: { tags: Tag[]; target: ColumnRef }) {
  if (!tags.length) return null;
  return (
    <span className="badges">
      {tags.map((tag) => (
        <span key={`${tag.key}=${tag.value}`} className="badges">
          <TagBadge tag={tag} />
          {!tag.inherited && (
            <EditButton
              label={<X />}
              className="icon small"
              title={`Remove the tag ${tag.key}`}
              edit={() => ({ action: "removeTag", target: placeOf(target), key: tag.key })}
            />
          )}
        </span>
      ))}
    </span>
  );
}

export function AddEdge({ target }: { target: ColumnRef }) {
  const [source, setSource] = useState<Found>();
  const kind = target.column ? "column" : "dataset";

  function edit(form: FormData) {
    if (!source) throw new Error("choose a source first");
    const type = form.get("effect") === "influence" ? "INDIRECT" : "DIRECT";
    return {
      action: "addEdge",
      source: placeOf(source),
      target: placeOf(target),
      type,
      masked: form.get("effect") === "masked",
    };
  }

  return (
    <EditButton
      label={
        <>
          <Spline /> Add a source
        </>
      }
      title={`Add an edge into ${nameOf(target)}`}
      edit={edit}
    >
      <Finder label={`Find the source ${kind}`} kind={kind} onPick={setSource} />
      {source && <FoundLine found={source} />}
      {target.column && (
        <label className="field">
          <span>What travels</span>
          <select name="effect">
            <option value="value">The value</option>
            <option value="masked">The value, masked</option>
            <option value="influence">Only influence</option>
          </select>
        </label>
      )}
    </EditButton>
  );
}

export function HideEdge({ source, target }: { source: Place; target: Place }) {
  return (
    <p className="actions">
      <EditButton
        label={
          <>
            <EyeOff /> Hide this edge
          </>
        }
        title="Hide this edge"
        edit={() => ({ action: "hideEdge", source: placeOf(source), target: placeOf(target) })}
      >
        <p className="name">
          {nameOf(source)} → {nameOf(target)}
        </p>
        <p className="faint">It leaves every view but a single run's. The Edits page can undo this.</p>
      </EditButton>
    </p>
  );
}
