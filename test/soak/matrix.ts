import { type Moment, runCrashing } from '../faults/crashes.js';
import type { Rig } from '../faults/rig.js';
import { SCENARIOS, type ScenarioName } from '../faults/scenarios.js';

/** Crashes each scenario once before and once after each write of an undisturbed run. Returns the failures. */
export async function crashEverywhere(rig: Rig, names: ScenarioName[], say: (line: string) => void): Promise<string[]> {
  const failures: string[] = [];
  for (const name of names) {
    const { writes, broken } = await runCrashing(rig, name);
    const missing = SCENARIOS[name].involves.filter((write) => !writes.includes(write));
    const faults = [...broken, ...missing.map((write) => `never made the write "${write}"`)];
    let crashed = 0;
    for (const [index, write] of writes.entries()) {
      const nth = writes.slice(0, index + 1).filter((other) => other === write).length;
      for (const moment of ['before', 'after'] as Moment[]) {
        const at = (other: string, n: number): boolean => other === write && n === nth;
        const outcome = await runCrashing(rig, name, { moment, at });
        crashed += outcome.crashes.length;
        faults.push(...outcome.broken.map((fault) => `killed ${moment} "${write}" ${nth}: ${fault}`));
      }
    }
    // How often progress is recorded depends on timing, so a run may not come to a later write of one name.
    say(
      `${name}: ${writes.length} writes, ${2 * writes.length} runs, ${crashed} of them killed, ${faults.length} faults`,
    );
    for (const fault of faults) say(`  FAILED ${fault}`);
    failures.push(...faults);
  }
  return failures;
}
