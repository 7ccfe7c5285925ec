import type { ReactNode } from "react";
import { Link } from "wouter";
import { here, type Query, useParameters } from "../address";
import { spaced } from "../wording";

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className="section" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Heading({ kind, title, children }: { kind?: ReactNode; title: string; children?: ReactNode }) {
  return (
    <header className="heading">
      <title>{`${title} · Upriver`}</title>
      {kind && <p className="kind">{kind}</p>}
      <div>
        <h1>{title}</h1>
        {children}
      </div>
    </header>
  );
}

/** Labelled values; those that are missing are left out. */
export function Facts({ of, inline }: { of: Record<string, ReactNode>; inline?: boolean }) {
  return (
    <dl className={inline ? "facts inline" : "facts"}>
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Table({ heads, children }: { heads: string[]; children: ReactNode }) {
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head}>{head}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function useTab<T extends string>(tabs: readonly [T, ...T[]]): T {
  const wanted = useParameters().get("tab");
  return tabs.find((tab) => tab === wanted) ?? tabs[0];
}

export function Tabs({ tabs, current, clearing }: { tabs: readonly string[]; current: string; clearing?: Query }) {
  return (
    <nav className="tabs" aria-label="Views">
      {tabs.map((tab) => (
        <Link key={tab} href={here({ ...clearing, tab })} aria-current={tab === current ? "page" : undefined}>
          {spaced(tab)}
        </Link>
      ))}
    </nav>
  );
}
