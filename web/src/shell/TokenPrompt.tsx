import { queries } from "../api/queries";
import { storedToken, storeToken } from "../api/token";
import logo from "./logo.svg";

function signIn(form: FormData) {
  storeToken(String(form.get("token")).trim(), form.has("remember"));
  queries.resetQueries();
}

export function TokenPrompt({ mayNotRead }: { mayNotRead?: boolean }) {
  const complaint = mayNotRead ? "That token may only send events." : storedToken() && "That token was refused.";
  return (
    <main>
      <form className="section prompt" action={signIn}>
        <img src={logo} alt="" width={44} />
        <h1>This collector needs a token</h1>
        <p className="faint">
          Whoever runs it can make one with <code>upriver token create</code>.
        </p>
        <label className="field">
          <span>Token</span>
          {/* biome-ignore lint/a11y/noAutofocus: there is nothing else to do on this page */}
          <input name="token" type="password" required autoFocus autoComplete="off" pattern="[ -~]+" />
        </label>
        <label className="switch">
          <input name="remember" type="checkbox" /> Remember it in this browser
        </label>
        {complaint && <p role="alert">{complaint}</p>}
        <button type="submit" className="primary">
          Continue
        </button>
      </form>
    </main>
  );
}
