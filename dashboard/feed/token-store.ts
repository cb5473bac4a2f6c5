// Keeps the admin token for as long as the tab lives. Where storage is blocked, a reload asks for it again.

const KEY = 'picket.token';

export function loadToken(): string | undefined {
  try {
    return sessionStorage.getItem(KEY) ?? undefined;
  } catch {
    return undefined;
  }
}

export function storeToken(token: string | undefined): void {
  try {
    if (token === undefined) sessionStorage.removeItem(KEY);
    else sessionStorage.setItem(KEY, token);
  } catch {
    // The page still holds the token in memory.
  }
}
