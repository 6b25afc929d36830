/** A topic or a secret may live in another region than its caller. Undefined for a bare name. */
export function regionOf(arn: string): string | undefined {
  return arn.split(':')[3] || undefined;
}
