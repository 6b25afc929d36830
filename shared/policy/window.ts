import { Fault } from '../contract/errors.js';
import { DAY, MINUTE } from '../objects/durations.js';
import type { MaintenanceWindow } from './policy.js';

export const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const MINUTES_A_DAY = DAY / MINUTE;
/** Clocks change only on a quarter hour of UTC. */
const QUARTER_HOUR = 15 * MINUTE;
/** A weekly window inside the hour that summer time skips opens a week later. */
const LONGEST_GAP = 15 * DAY;

const clocks = new Map<string, Intl.DateTimeFormat>();

/** Throws a RangeError for an unknown zone. */
export function clockIn(timeZone: string): Intl.DateTimeFormat {
  const clock =
    clocks.get(timeZone) ??
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      weekday: 'short',
      hour: 'numeric',
      minute: 'numeric',
      hourCycle: 'h23',
    });
  clocks.set(timeZone, clock);
  return clock;
}

/** Judged by the wall clock in the window's zone. */
export function isOpen(window: MaintenanceWindow, now: number): boolean {
  return minutesUntilOpen(window, now) === 0;
}

/** The first moment from `now` on at which the window is open. */
export function nextOpening(window: MaintenanceWindow, now: number): number {
  for (let time = now; time < now + LONGEST_GAP; ) {
    const minutes = minutesUntilOpen(window, time);
    if (minutes === 0) return time;
    time = Math.min(time - (time % MINUTE) + minutes * MINUTE, time - (time % QUARTER_HOUR) + QUARTER_HOUR);
  }
  throw new Fault('The maintenance window never opens: give it at least one day.');
}

/** By the wall clock, so a change of the clocks on the way is not counted. */
function minutesUntilOpen(window: MaintenanceWindow, now: number): number {
  const week = 7 * MINUTES_A_DAY;
  const start = minuteOfDay(window.start);
  const length = (minuteOfDay(window.end) - start + MINUTES_A_DAY) % MINUTES_A_DAY || MINUTES_A_DAY;
  const local = minuteOfWeek(now, window.timeZone);
  const waits = window.days.map((day) => {
    const sinceOpening = (local - WEEKDAYS.indexOf(day) * MINUTES_A_DAY - start + week) % week;
    return sinceOpening < length ? 0 : week - sinceOpening;
  });
  return Math.min(...waits);
}

function minuteOfDay(time: string): number {
  const [hour, minute] = time.split(':');
  return Number(hour) * 60 + Number(minute);
}

function minuteOfWeek(now: number, timeZone: string): number {
  const parts = Object.fromEntries(
    clockIn(timeZone)
      .formatToParts(now)
      .map(({ type, value }) => [type, value]),
  );
  const day = (WEEKDAYS as readonly string[]).indexOf(parts.weekday?.toLowerCase() ?? '');
  return day * MINUTES_A_DAY + Number(parts.hour) * 60 + Number(parts.minute);
}
