/** EventBridge's matching, for the operators that presurge uses. Any other operator throws. */
export function matches(pattern: object, event: any): boolean {
  return Object.entries(pattern).every(([key, wanted]) => {
    if (key === '$or') return wanted.some((branch) => matches(branch, event));
    if (!Array.isArray(wanted)) return matches(wanted, event?.[key]);
    if (wanted.length === 0) throw new Error(`EventBridge refuses the empty list at ${key}`);
    return wanted.some((option) => matchesValue(option, event?.[key]));
  });
}

function matchesValue(option, value): boolean {
  if (typeof option === 'string') return [value].flat().includes(option);
  if (typeof option.exists === 'boolean') return option.exists === (value !== undefined);
  throw new Error(`No such operator here: ${JSON.stringify(option)}`);
}
