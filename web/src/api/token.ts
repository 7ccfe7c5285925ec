/** The bearer token lasts as long as the tab, unless its owner asks for it to be remembered. */

const KEY = "upriver.token";

export function storedToken(): string | null {
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function storeToken(token: string, remember: boolean) {
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
}
