import type { Pod } from '../objects/types.js';
import { affinityRules, type PodRule } from './affinity.js';
import type { Baseline } from './baseline.js';
import { type Fit, type Refusal, Tally } from './fit.js';
import { type Footprint, footprintOf, type Host, type Resident } from './hosts.js';
import type { Load } from './load.js';
import { remember } from './memo.js';
import { type NodeSelector, nodeRulesKey, refuseByNode } from './node-rules.js';
import type { Overlay } from './overlay.js';
import { refuseByQuota } from './quotas.js';
import { score } from './score.js';
import { spreadRules } from './spread.js';
import { Survey } from './survey.js';
import { requiredTerms } from './terms.js';

/** Like the scheduler in a large cluster, stop at enough nodes and start the next search where this one ended. */
const ENOUGH_NODES = 12;
const NO_PREEMPTION = Number.NEGATIVE_INFINITY;

interface Demand {
  pod: Pod;
  footprint: Footprint;
  volumes: NodeSelector[];
}

/** A what-if in which some nodes are cordoned. Each replacement that fits takes its room from the later ones. */
export class Trial {
  private readonly removed = new Set<Resident>();
  private readonly nextStart = new Map<Survey, number>();

  constructor(private readonly overlay: Overlay) {}

  /**
   * Forecasts a replacement for the pod. If it fits it is booked, and without `overlap` the old pod is removed.
   * Any other answer leaves the trial as it was.
   */
  place(pod: Pod, { overlap }: { overlap: boolean }): Fit {
    const unmodelled = unmodelledPartOf(pod);
    if (unmodelled)
      return { fits: 'unknown', detail: `The pod uses ${unmodelled}, which the forecast does not cover.` };
    const volumes = this.overlay.baseline.reachOf(pod);
    if ('unboundClaim' in volumes) {
      return { fits: 'unknown', detail: `The claim ${volumes.unboundClaim} is not bound to a known volume.` };
    }
    const demand = { pod, footprint: footprintOf(pod), volumes };
    const fit = overlap ? this.fitBesideOldPod(demand) : this.fitWithoutOldPod(demand);
    const host = fit.fits === 'yes' && this.overlay.baseline.hostsByName.get(fit.node);
    if (host) {
      if (!overlap) this.remove(pod);
      this.overlay.change({ ...demand.footprint, pod, host, terminating: false }, 1);
    }
    return fit;
  }

  /** Frees what an old pod holds. Removing it twice frees it once. */
  remove(pod: Pod): void {
    const resident = this.residentOf(pod);
    if (!resident) return;
    this.removed.add(resident);
    this.overlay.change(resident, -1);
  }

  private residentOf(pod: Pod): Resident | undefined {
    const resident = this.overlay.baseline.residentsByUid.get(pod.metadata.uid);
    return resident && !this.removed.has(resident) ? resident : undefined;
  }

  private fitBesideOldPod(demand: Demand): Fit {
    const beside = this.fit(demand);
    if (beside.fits !== 'no') return beside;
    const without = this.fitWithoutOldPod(demand);
    // If it fails either way, the obstacle that outlasts the old pod is the one to fix.
    if (without.fits !== 'yes') return without;
    return { fits: 'no', cause: 'old-pod', detail: `${beside.detail} It fits once the old pod is gone.` };
  }

  private fitWithoutOldPod(demand: Demand): Fit {
    const old = this.residentOf(demand.pod);
    if (old) this.overlay.change(old, -1);
    const fit = this.fit(demand);
    if (old) this.overlay.change(old, 1);
    return fit;
  }

  private fit(demand: Demand): Fit {
    const { overlay } = this;
    const byQuota = overlay
      .quotasOver(demand.pod)
      .flatMap((quota) => refuseByQuota(quota, demand.pod, overlay.quotaUse.get(quota)) ?? []);
    const certain = byQuota.find(({ fits }) => fits === 'no');
    if (certain) return certain;
    const byNodes = this.schedule(demand);
    return byNodes.fits === 'no' ? byNodes : (byQuota[0] ?? byNodes);
  }

  private schedule(demand: Demand): Fit {
    const { pod, footprint } = demand;
    const rules = [...spreadRules(pod, this.overlay), ...affinityRules(pod, this.overlay)];
    const { hosts, refusals } = this.search(demand, rules, NO_PREEMPTION);
    const [best] = hosts
      .map((host) => ({ host, points: score(pod, footprint, host, this.overlay.loadOf(host)) }))
      .sort((a, b) => b.points - a.points);
    if (best) return { fits: 'yes', node: best.host.name };
    const verdict = refusals.verdict();
    const mayPreempt =
      pod.spec.preemptionPolicy !== 'Never' && footprint.priority > this.overlay.baseline.lowestPriority;
    if (!mayPreempt || this.search(demand, rules, footprint.priority).hosts.length === 0) return verdict;
    return { fits: 'unknown', detail: `${verdict.detail} Preempting pods of lower priority could make room.` };
  }

  /** Nodes that take the pod if those below a priority give way. When there is none, `refusals` covers every node. */
  private search(demand: Demand, rules: PodRule[], preemptBelow: number): { hosts: Host[]; refusals: Tally } {
    const survey = this.surveyFor(demand, preemptBelow);
    const hosts: Host[] = [];
    const refusals = new Tally();
    const consider = (host: Host): void => {
      const reason = refuse(demand, host, this.overlay, rules, preemptBelow);
      if (reason) refusals.add(reason);
      else hosts.push(host);
    };
    for (const [host, position] of survey.from(this.nextStart.get(survey) ?? 0)) {
      consider(host);
      if (hosts.length < ENOUGH_NODES) continue;
      this.nextStart.set(survey, position + 1);
      return { hosts, refusals };
    }
    refusals.addAll(survey.refusals);
    for (const host of this.overlay.changedHosts()) {
      const outdated = survey.refuse(host);
      if (!outdated) continue;
      refusals.add(outdated, -1);
      consider(host);
    }
    return { hosts, refusals };
  }

  private surveyFor(demand: Demand, preemptBelow: number): Survey {
    const { baseline } = this.overlay;
    const { pod, footprint, volumes } = demand;
    const shape = nodeRulesKey(pod) + JSON.stringify([[...footprint.requests], footprint.ports, volumes, preemptBelow]);
    return remember(baseline.surveys, shape, () => surveyOf(baseline, demand, preemptBelow));
  }
}

function surveyOf(baseline: Baseline, demand: Demand, preemptBelow: number): Survey {
  const untouched = { leaving: new Set<Host>(), loadOf: (host: Host): Load => baseline.loadOf(host) };
  return new Survey(baseline.hosts, (host) => refuse(demand, host, untouched, [], preemptBelow));
}

/** The first rule that the node fails, in the scheduler's order. */
function refuse(
  { pod, footprint, volumes }: Demand,
  host: Host,
  view: Pick<Overlay, 'leaving' | 'loadOf'>,
  rules: PodRule[],
  preemptBelow: number,
): Refusal | undefined {
  const byNode = refuseByNode(pod, volumes, host, view.leaving.has(host));
  if (byNode) return byNode;
  const load = view.loadOf(host);
  const victims = preemptBelow === NO_PREEMPTION ? [] : load.below(preemptBelow);
  let reason = load.refuse(footprint, victims);
  for (const rule of rules) reason ??= rule(host, victims);
  return reason;
}

function unmodelledPartOf(pod: Pod): string | undefined {
  const { schedulerName, resourceClaims } = pod.spec;
  if (schedulerName && schedulerName !== 'default-scheduler') return `the scheduler ${schedulerName}`;
  if (resourceClaims?.length) return 'resource claims';
  const terms = [...requiredTerms(pod, 'podAffinity'), ...requiredTerms(pod, 'podAntiAffinity')];
  return terms.some(({ doubtful }) => doubtful) ? 'a namespace selector in its affinity' : undefined;
}
