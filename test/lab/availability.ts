/** From one time up to another, in epoch milliseconds; `to` is Infinity while it lasts. */
export interface Span {
  from: number;
  to: number;
}

/** When one pod was serving, was active (neither terminating nor finished), and existed at all. */
export interface PodSpans {
  serving: Span[];
  active: Span;
  present: Span;
}

export interface Availability {
  initialServing: number;
  serving: number;
  lowestServing: number;
  /** Most pods at once that were neither terminating nor finished. */
  peakPods: number;
  peakPodsWithTerminating: number;
  secondsAtZero: number;
  secondsBelowInitial: number;
  /** Serving pods short of the initial count, times seconds. */
  podSecondsMissing: number;
  /** Active pods above their initial count, times seconds. */
  extraPodSeconds: number;
  podsCreated: number;
}

interface Level {
  count: number;
  seconds: number;
}

export function measure(pods: PodSpans[], window: Span): Availability {
  const serving = levels(
    pods.flatMap((pod) => pod.serving),
    window,
  );
  const active = levels(
    pods.map((pod) => pod.active),
    window,
  );
  const present = levels(
    pods.map((pod) => pod.present),
    window,
  );
  const initialServing = serving[0].count;
  return {
    initialServing,
    serving: (serving.at(-1) as Level).count,
    lowestServing: Math.min(...counts(serving)),
    peakPods: Math.max(...counts(active)),
    peakPodsWithTerminating: Math.max(...counts(present)),
    secondsAtZero: integral(serving, (count) => Number(count === 0)),
    secondsBelowInitial: integral(serving, (count) => Number(count < initialServing)),
    podSecondsMissing: integral(serving, (count) => Math.max(0, initialServing - count)),
    extraPodSeconds: integral(active, (count) => Math.max(0, count - active[0].count)),
    podsCreated: pods.filter((pod) => pod.present.from > window.from).length,
  };
}

/** How many spans overlap, stretch by stretch, through the window. */
function levels(spans: Span[], window: Span): [Level, ...Level[]] {
  const changes = new Map([[window.from, 0]]);
  const change = (time: number, by: number): void => {
    const moment = Math.max(time, window.from);
    if (moment <= window.to) changes.set(moment, (changes.get(moment) ?? 0) + by);
  };
  for (const span of spans.filter(({ from, to }) => from < to)) {
    change(span.from, 1);
    change(span.to, -1);
  }
  const moments = [...changes].sort(([a], [b]) => a - b);
  let count = 0;
  return moments.map(([time, by], index) => {
    count += by;
    return { count, seconds: ((moments[index + 1]?.[0] ?? window.to) - time) / 1000 };
  }) as [Level, ...Level[]];
}

function counts(stretches: Level[]): number[] {
  return stretches.map(({ count }) => count);
}

function integral(stretches: Level[], weight: (count: number) => number): number {
  return stretches.reduce((sum, { count, seconds }) => sum + weight(count) * seconds, 0);
}
