import type { Policy } from './policy.js';

/** The policy that `presurge install` applies. Only the mode is set, so the rest follows the defaults. */
export function policyTemplate(mode: Policy['mode']): string {
  return `## presurge policy. Every key is described in docs/policy.md of the presurge package.
version: 1

## enforce acts. observe records what it would do and changes nothing.
mode: ${mode}

## Examples: remove the "# " to use one.

# scope:
#   excludeNamespaces: [batch]    # evicted within their budgets, never surged
#   observeNodes: pool=canary     # in observe mode whatever mode says

# workloads:
#   method: auto                  # or replicas, handover, evict
#   surgeTimeout: 8m

# overrides:                      # later entries win
#   - namespaces: [shop]
#     selector: app=checkout
#     maxSurge: 1
#     settle: 45s

# nodes:                          # brakes on work without a deadline
#   maxUnavailable: 10%
#   window: {days: [sat, sun], start: "22:00", end: "04:00", timeZone: UTC}
`;
}
