import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Lab, type LabOptions, startLab } from '../lab.js';
import { type Aws, startAws } from './aws.js';
import { type DeployOptions, deploy, type Stack } from './deploy.js';
import { type StackProps, synthesize } from './template.js';

export interface CloudOptions extends Omit<DeployOptions, 'aws' | 'lab' | 'template'> {
  lab?: LabOptions;
  props?: StackProps;
}

export interface Cloud {
  aws: Aws;
  lab: Lab;
  stack: Stack;
  stop(): Promise<void>;
}

/**
 * AWS, a cluster that accepts EKS tokens, and the deployed stack. As on a real cluster, the functions can sign in
 * but may do nothing until the group `presurge` is given its role.
 */
export async function startCloud({ lab: labOptions, props, ...options }: CloudOptions = {}): Promise<Cloud> {
  const undo: (() => Promise<unknown>)[] = [];
  const stop = async (): Promise<void> => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    const template = await synthesize(props);
    const aws = await startAws({ cluster: props?.cluster });
    undo.push(() => aws.stop());
    const lab = await startEksLab(aws, labOptions);
    undo.push(() => lab.stop());
    const stack = await deploy({ ...options, aws, lab, template });
    undo.push(() => stack.stop());
    return { aws, lab, stack, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** A lab that DescribeCluster points at, and whose API server has `aws` check EKS tokens. */
export async function startEksLab(aws: Aws, options: LabOptions = {}): Promise<Lab> {
  const folder = await mkdtemp(join(tmpdir(), 'presurge-authenticator-'));
  const file = join(folder, 'kubeconfig.json');
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    await writeFile(file, aws.authenticatorConfig());
    const apiServerFlags = [
      `--authentication-token-webhook-config-file=${file}`,
      '--authentication-token-webhook-version=v1',
      '--authentication-token-webhook-cache-ttl=5s',
      ...(options.apiServerFlags ?? []),
    ];
    const lab = await startLab({ ...options, apiServerFlags });
    // The file stays for as long as the lab does, because a restarted API server reads it again.
    const stopLab = lab.stop.bind(lab);
    lab.stop = () => stopLab().finally(removeFolder);
    aws.attach(lab);
    return lab;
  } catch (error) {
    await removeFolder();
    throw error;
  }
}
