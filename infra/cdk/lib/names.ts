export const BINARIES = ["publish", "api", "wait-resume", "approval-decision", "deliver", "file-probe"] as const;

export type Binary = (typeof BINARIES)[number];

export function camelCase(name: string): string {
  return name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** A construct's id is the logical id of its twin in template.yaml, which is how the two are compared. */
export function idOf(name: string, suffix: string): string {
  return camelCase(`-${name}`) + suffix;
}
