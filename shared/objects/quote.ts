const LONGEST = 80;

/** A user's text inside a message: quoted, on one line and not too long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text);
}
