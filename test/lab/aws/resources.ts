/** What CloudFormation does with a template's references. */
import { ACCOUNT, arn, REGION } from './account.js';
import { stackArn } from './small-services.js';
import type { Sqs } from './sqs.js';
import type { Template } from './template.js';

export interface Resource {
  /** The physical name. */
  name: string;
  arn: string;
  properties: any;
}

export class Resources {
  private readonly template: Template;
  private readonly stackName: string;
  private readonly sqs: Sqs;

  constructor(template: Template, stackName: string, sqs: Sqs) {
    this.template = template;
    this.stackName = stackName;
    this.sqs = sqs;
  }

  ofType(type: string): Resource[] {
    return Object.entries(this.template.Resources)
      .filter(([, { Type }]) => Type === type)
      .map(([id, { Properties }]) => ({
        name: this.nameOf(id),
        arn: this.arnOf(id),
        properties: this.resolve(Properties ?? {}),
      }));
  }

  resolve(value: any): any {
    if (Array.isArray(value)) return value.map((item) => this.resolve(item));
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, child]): [string, any] => [key, this.resolve(child)]);
    const [key, argument] = entries[0] ?? [''];
    if (key === 'Ref') return this.ref(argument);
    if (key === 'Fn::GetAtt') return this.attribute(argument[0], argument[1]);
    if (key === 'Fn::Join') return argument[1].join(argument[0]);
    // It only ever names the assets' bucket, which the lab has no use for.
    if (key === 'Fn::Sub' && String(argument).startsWith('cdk-')) return argument;
    if (key.startsWith('Fn::')) throw new Error(`The lab cannot resolve ${key}: add it to resources.ts.`);
    return Object.fromEntries(entries);
  }

  private ref(id: string): string {
    const pseudo = {
      'AWS::Partition': 'aws',
      'AWS::Region': REGION,
      'AWS::AccountId': ACCOUNT,
      'AWS::URLSuffix': 'amazonaws.com',
      'AWS::StackName': this.stackName,
      'AWS::StackId': stackArn(this.stackName),
    }[id];
    return pseudo ?? (this.typeOf(id) === 'AWS::SQS::Queue' ? this.sqs.urlOf(this.nameOf(id)) : this.nameOf(id));
  }

  private attribute(id: string, attribute: string): string {
    if (attribute === 'Arn') return this.arnOf(id);
    if (attribute === 'QueueName') return this.nameOf(id);
    throw new Error(`The lab cannot resolve ${id}.${attribute}: add it to resources.ts.`);
  }

  private arnOf(id: string): string {
    const service = this.typeOf(id).split('::')[1].toLowerCase();
    if (service === 'iam') return `arn:aws:iam::${ACCOUNT}:role/${this.nameOf(id)}`;
    const prefix = { lambda: 'function:', events: 'rule/', logs: 'log-group:' }[service] ?? '';
    return arn(service, prefix + this.nameOf(id));
  }

  private nameOf(id: string): string {
    return `${this.stackName}-${id}`;
  }

  private typeOf(id: string): string {
    const type = this.template.Resources[id]?.Type;
    if (!type) throw new Error(`The template refers to ${id}, which is not one of its resources.`);
    return type;
  }
}
