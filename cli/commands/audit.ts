import { audit } from '../../shared/inspection/audit.js';
import { connect } from '../connection.js';
import { EXIT } from '../exit.js';
import { type InspectionOptions, inspectNodes } from '../inspection.js';
import type { CommonOptions } from '../usage/command.js';
import { auditReportOf, renderAudit } from '../views/audit.js';
import { print } from '../views/output.js';

interface Options extends CommonOptions, InspectionOptions {
  strict?: boolean;
}

export async function run(_: string[], options: Options): Promise<number> {
  const { picture, nodes } = await inspectNodes(connect(options).kube, options);
  const report = auditReportOf(audit(picture, nodes), { nodes: nodes.length, strict: options.strict });
  print(options, report, (width) => renderAudit(report, width));
  return report.passed ? EXIT.done : EXIT.stuck;
}
