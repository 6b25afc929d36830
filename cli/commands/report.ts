import { writeFile } from 'node:fs/promises';
import { InputError, messageOf } from '../../shared/contract/errors.js';
import { reportOf } from '../../shared/reports/report.js';
import { leaseHolder } from '../../shared/store/lease.js';
import { connect, inOrder } from '../connection.js';
import { EXIT } from '../exit.js';
import { findWorkflow } from '../targets.js';
import type { CommonOptions } from '../usage/command.js';
import { note, print } from '../views/output.js';
import { dataOf } from '../views/report/data.js';
import { renderPage } from '../views/report/page.js';
import { renderReport } from '../views/report/text.js';

export async function run([operand = '']: string[], options: CommonOptions & { html?: string }): Promise<number> {
  const connection = connect(options);
  const [workflow, holder] = await inOrder([findWorkflow(connection, operand), leaseHolder(connection.kube)]);
  const view = { now: connection.kube.now(), isLeaseHeld: holder !== undefined };
  const report = reportOf(workflow);
  if (options.html !== undefined) await writePage(options.html, renderPage(report, view.now));
  print(options, dataOf(report), (width) => renderReport(report, view, width));
  if (options.html !== undefined) note(`Wrote ${options.html}`);
  return EXIT.done;
}

async function writePage(path: string, page: string): Promise<void> {
  await writeFile(path, page).catch((error) => {
    throw new InputError(
      `Cannot write ${path}: ${messageOf(error)}. Give --html a file in a folder that you can write to.`,
    );
  });
}
