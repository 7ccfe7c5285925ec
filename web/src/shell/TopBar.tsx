import { LogOut } from "lucide-react";
import { Link, useLocation } from "wouter";
import type { Setup } from "../api/answers";
import { queries, useStatus } from "../api/queries";
import { forgetToken } from "../api/token";
import { counted, spaced } from "../wording";
import logo from "./logo.svg";
import { SiteSearch } from "./SiteSearch";
import { ThemeButton } from "./ThemeButton";

const PLACES = ["runs", "reports", "events", "edits"];

function Health() {
  const { data, error } = useStatus(10_000);
  if (error) return <span className="badge failed">Collector unreachable</span>;
  if (data?.graph === "down") return <span className="badge failed">Graph is down</span>;
  if (data?.pending) return <span className="badge running">{counted(data.pending, "event")} not yet shown</span>;
  return null;
}

function signOut() {
  forgetToken();
  queries.resetQueries();
}

export function TopBar({ setup }: { setup: Setup }) {
  const [path] = useLocation();
  return (
    <header className="top">
      <Link href="/" className="brand" title={`Upriver ${setup.version}`}>
        <img src={logo} alt="" width={24} /> Upriver
      </Link>
      <nav aria-label="Pages">
        {PLACES.map((place) => (
          <Link key={place} href={`/${place}`} aria-current={path.startsWith(`/${place}`) ? "page" : undefined}>
            {spaced(place)}
          </Link>
        ))}
      </nav>
      <Health />
      {path !== "/" && <SiteSearch />}
      <ThemeButton />
      {setup.tokenName && (
        <button type="button" aria-label={`Forget the token ${setup.tokenName}`} onClick={signOut}>
          <LogOut /> {setup.tokenName}
        </button>
      )}
    </header>
  );
}
