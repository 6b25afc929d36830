// The inside of a Lambda execution environment: one invocation for each line of stdin. Its outcome follows the
// invocation's logs on stdout, after a NUL; stderr gets a NUL too, so that the parent knows it has every line.
const { existsSync, readFileSync } = require('node:fs');
const { createInterface } = require('node:readline');

const { handler } = require(process.argv[2]);

/** On Linux, `maxRSS` starts from the parent's size. */
function peakRssMb() {
  if (!existsSync('/proc/self/status')) return process.resourceUsage().maxRSS / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;
}

async function invoke({ event, context, deadline }) {
  try {
    return { result: await handler(event, { ...context, getRemainingTimeInMillis: () => deadline - Date.now() }) };
  } catch (error) {
    return { error: error?.stack ?? String(error) };
  }
}

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const outcome = await invoke(JSON.parse(line));
    process.stderr.write('\0\n');
    process.stdout.write(`\0${JSON.stringify({ ...outcome, peakRssMb: peakRssMb() })}\n`);
  })
  .on('close', () => process.exit());
