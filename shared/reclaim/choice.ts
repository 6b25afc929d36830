import type { Trial } from '../capacity/forecast.js';
import type { Picture } from '../inspection/picture.js';
import { prospectsOf } from '../inspection/prospects.js';
import { Rehearsal } from '../inspection/rehearsal.js';
import { isTerminating, staysOnNode } from '../objects/pods.js';
import type { Node } from '../objects/types.js';
import { verdict } from '../reasons/verdict.js';
import type { Workflow } from '../workflows/record.js';
import { allowanceOf, barOn, isSpokenFor } from './brakes.js';
import { cooldownEndOf } from './notices.js';
import { isInService, type Keeper, keeperOf, loadOf, type Standing, standingsOf } from './standing.js';

export interface Selection {
  chosen: Standing[];
  /** Underused nodes that stay. `keptBy` has only what stops a reclaim. */
  kept: Standing[];
}

/** Takes the emptiest candidates first, each only if the pods of all that are taken fit on the nodes that stay. */
export function chooseNodes(picture: Picture, candidates: readonly Node[]): Selection {
  const { room, limit } = allowanceOf(picture, picture.inventory.all('Node'));
  const records = new Map(picture.workflows.map((workflow) => [workflow.node.uid, workflow]));
  const underused = standingsOf(picture, candidates)
    .filter(({ state }) => state === 'empty' || state === 'underused')
    .sort((a, b) => loadOf(a.utilisation) - loadOf(b.utilisation) || a.pods.movable - b.pods.movable);
  const selection: Selection = { chosen: [], kept: [] };
  for (const standing of underused) {
    const { node } = standing;
    const bar = barOn(picture, node, records.get(node.metadata.uid));
    // A surge is what gets past such a budget.
    let keptBy = bar ? [bar] : standing.keptBy.filter(({ code }) => code !== 'pinned-by-budget');
    if (keptBy.length === 0 && selection.chosen.length >= room) keptBy = [limit];
    if (keptBy.length === 0) keptBy = crowding(picture, records, [...selection.chosen.map((each) => each.node), node]);
    if (keptBy.length === 0) selection.chosen.push(standing);
    else selection.kept.push({ ...standing, keptBy });
  }
  return selection;
}

function crowding(picture: Picture, records: Map<string, Workflow>, taken: Node[]): Keeper[] {
  const { inventory, forecast, policy, now } = picture;
  const others = inventory.all('Node').filter((node) => !taken.includes(node));
  const leaving = others.filter((node) => isSpokenFor(node, records.get(node.metadata.uid), now));
  // Filling a node that nobody removed would only pass the pods back and forth.
  const cooling = others.filter(({ metadata }) => {
    const workflow = records.get(metadata.uid);
    return workflow && cooldownEndOf(workflow, policy) > now && inventory.podsOn(metadata.name).every(staysOnNode);
  });
  const gone = new Set([...taken, ...leaving, ...cooling].map(({ metadata }) => metadata.name));
  if (!others.some((node) => isInService(node) && !gone.has(node.metadata.name))) {
    return [verdict('no-capacity', 'No other node would be left in service.')];
  }
  // Pods that wait for a node, or will soon, have the first claim on the room.
  const homeless = ['', ...leaving.map(({ metadata }) => metadata.name)]
    .flatMap((name) => inventory.podsOn(name))
    .filter((pod) => !staysOnNode(pod) && !isTerminating(pod));
  const fresh = (): Trial => {
    const trial = forecast.trial(gone);
    for (const pod of homeless) trial.place(pod, { overlap: false });
    return trial;
  };
  return prospectsOf(new Rehearsal(picture, taken).together(), fresh).flatMap((prospect) => keeperOf(prospect) ?? []);
}
