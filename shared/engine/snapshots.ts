import { clusterIn, Forecast } from '../capacity/forecast.js';
import { InputError } from '../contract/errors.js';
import { HOME_NAMESPACE, POLICY_NAME } from '../contract/names.js';
import type { Inventory } from '../objects/inventory.js';
import type { Snapshot } from '../planner/snapshot.js';
import type { Policy } from '../policy/policy.js';
import { type Controls, controlsOf, policyFrom, STATE_NAME } from '../store/controls.js';
import type { Workflow } from '../workflows/record.js';

const FORECAST_LIFE_MS = 500;

export function controlsIn(inventory: Inventory): Controls {
  const [policy, state] = [POLICY_NAME, STATE_NAME].map((name) => inventory.named('ConfigMap', HOME_NAMESPACE, name));
  return controlsOf(policy, state);
}

/** The parts of a snapshot that come from the policy and the cluster-wide state. */
export function controlledBy(
  controls: Controls,
): Pick<Snapshot, 'pausedBy' | 'resumedAt' | 'policyError' | 'policyFor'> {
  const { pausedBy, resumedAt, policyError, policy } = controls;
  const policyFor = (workflow?: Workflow): Policy => {
    const text = workflow?.request.policy;
    const own = text === undefined ? policy : policyFrom(text);
    return own instanceof InputError ? policy : own;
  };
  return { pausedBy, resumedAt, policyError, policyFor };
}

/** Builds the forecast anew only now and then, since that reads the whole cluster. */
export class Forecasts {
  /** Set while an old forecast has been used: the time at which a pass would get a new one. */
  staleUntil: number | undefined;
  private built: { forecast: Forecast; at: number } | undefined;

  constructor(private readonly inventory: Inventory) {}

  at(now: number): Forecast {
    if (!this.built || now >= this.built.at + FORECAST_LIFE_MS)
      this.built = { forecast: new Forecast(clusterIn(this.inventory)), at: now };
    this.staleUntil = now === this.built.at ? undefined : this.built.at + FORECAST_LIFE_MS;
    return this.built.forecast;
  }
}
