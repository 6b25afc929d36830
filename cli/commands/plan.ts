import { holdsOn } from '../../shared/inspection/holds.js';
import { forecastDrain } from '../../shared/inspection/prospects.js';
import type { Terms } from '../../shared/inspection/rehearsal.js';
import { connect } from '../connection.js';
import { EXIT } from '../exit.js';
import { type InspectionOptions, inspectNodes } from '../inspection.js';
import type { CommonOptions } from '../usage/command.js';
import { print } from '../views/output.js';
import { planReportOf, renderPlan } from '../views/plan.js';

interface Options extends CommonOptions, InspectionOptions, Terms {
  strict?: boolean;
}

export async function run(names: string[], options: Options): Promise<number> {
  const { picture, nodes } = await inspectNodes(connect(options).kube, options, names);
  const holds = holdsOn(picture, nodes, options.deadline !== undefined);
  const report = planReportOf(nodes, forecastDrain(picture, nodes, options), holds);
  print(options, report, (width) => renderPlan(report, width));
  return report.outcome === 'moves' || (report.outcome === 'gap' && !options.strict) ? EXIT.done : EXIT.stuck;
}
