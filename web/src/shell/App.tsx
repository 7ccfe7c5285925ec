import { useEffect } from "react";
import { Route, Switch } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import { refusedWith } from "../api/client";
import { useSetup } from "../api/queries";
import { DatasetPage } from "../dataset/DatasetPage";
import { EditsPage } from "../edits/EditsPage";
import { HomePage } from "../home/HomePage";
import { EventsPage } from "../lists/EventsPage";
import { JobPage } from "../lists/JobPage";
import { ReportsPage } from "../lists/ReportsPage";
import { RunsPage } from "../lists/RunsPage";
import { SearchPage } from "../lists/SearchPage";
import { Answer, Empty } from "../parts/states";
import { RunPage } from "../run/RunPage";
import { Guard } from "./Guard";
import { TokenPrompt } from "./TokenPrompt";
import { TopBar } from "./TopBar";

/** `collector/api/page.py` serves the page at these same addresses. */
function Pages() {
  return (
    <Switch>
      <Route path="/" component={HomePage} />
      <Route path="/dataset" component={DatasetPage} />
      <Route path="/job" component={JobPage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/*" component={RunPage} />
      <Route path="/reports/:name?" component={ReportsPage} />
      <Route path="/events" component={EventsPage} />
      <Route path="/search" component={SearchPage} />
      <Route path="/edits" component={EditsPage} />
      <Route>
        <Empty>There is no such page.</Empty>
      </Route>
    </Switch>
  );
}

function useSlashToSearch() {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
      event.preventDefault();
      document.querySelector<HTMLElement>("[role=combobox]")?.focus();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

export function App() {
  const setup = useSetup();
  const path = usePathname();
  useSlashToSearch();
  if (refusedWith(setup.error, 401)) return <TokenPrompt />;
  if (setup.data && !setup.data.roles.includes("read")) return <TokenPrompt mayNotRead />;
  return (
    <>
      <button type="button" className="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      {setup.data && <TopBar setup={setup.data} />}
      <main key={path} tabIndex={-1}>
        <Guard>
          <Answer to={setup}>{() => <Pages />}</Answer>
        </Guard>
      </main>
    </>
  );
}
