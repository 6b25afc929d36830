/** A local stand-in for the deployed stack: its settings come from the synthesized template, its code from dist/. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { OUTPUT, type StackOutput } from '../../../shared/contract/stack.js';
import { TRANSITIONS } from './auto-scaling.js';
import type { ApiServer, Aws, Call } from './aws.js';
import { Control } from './control.js';
import { scheduledEvent } from './events.js';
import { allows, statementsOf } from './iam.js';
import { type Invocation, Lambda, type LambdaFunction, type LogLine } from './lambda.js';
import { type Interceptor, Mapping } from './mapping.js';
import { type Resource, Resources } from './resources.js';
import type { Queue } from './sqs.js';
import { ROOT, synthesize, type Template } from './template.js';
import type { Worker } from './worker.js';

type FunctionName = keyof StackOutput['functions'];
type QueueName = keyof StackOutput['queues'];
type SourceName = 'events' | 'steps';

export interface DeployOptions {
  aws: Aws;
  lab?: ApiServer;
  /** From `synthesize`; by default, the one for default props. */
  template?: Template;
  name?: string;
  /** Laid over every function's environment. */
  env?: Record<string, string>;
  /** Multiplies the time until the messages of a failed, killed or frozen invocation come again. */
  visibilityFactor?: number;
  /** Invocations at once for each queue, unless the template allows fewer. */
  concurrency?: number;
  /** Freeze a process between invocations, as Lambda does. True by default. */
  freezeIdle?: boolean;
  /** Other code to run than the built bundle, by absolute path. */
  bundles?: Partial<Record<FunctionName, string>>;
}

export class Stack {
  readonly name: string;
  readonly output: StackOutput;
  readonly control: Control;
  private readonly options: DeployOptions;
  private readonly resources: Resources;
  private readonly queues: Queue[];
  private readonly functions: Map<FunctionName, LambdaFunction & { role: string }>;
  private readonly lambda: Lambda;
  private readonly mappings = new Map<string, Mapping>();

  constructor(name: string, options: DeployOptions, resources: Resources, queues: Queue[], output: StackOutput) {
    this.name = name;
    this.output = output;
    this.options = options;
    this.resources = resources;
    this.queues = queues;
    this.control = new Control(resources);
    options.aws.serve(this.control.operations);
    this.functions = new Map((Object.keys(output.functions) as FunctionName[]).map((key) => [key, this.define(key)]));
    this.lambda = new Lambda(options.freezeIdle ?? true);
    for (const [key, { physicalName }] of this.functions) {
      options.aws.functions.set(physicalName, (payload) => this.invoke(key, payload));
    }
    for (const mapping of resources.ofType('AWS::Lambda::EventSourceMapping')) this.connect(mapping);
  }

  get logs(): LogLine[] {
    return this.lambda.logs;
  }

  get invocations(): Invocation[] {
    return this.lambda.invocations;
  }

  /** The live processes, busy or warm. */
  get workers(): Worker[] {
    return this.lambda.workers;
  }

  /** The result stops the listening. */
  onLog(listener: (line: LogLine) => void): () => void {
    this.lambda.listeners.add(listener);
    return () => this.lambda.listeners.delete(listener);
  }

  queue(name: QueueName): Queue {
    return this.queues.find(({ url }) => url === this.output.queues[name]) as Queue;
  }

  /** Puts events on the events queue, as the rules would. Their patterns are not consulted. */
  async send(...events: unknown[]): Promise<void> {
    await Promise.all(events.map((event) => this.queue('events').send(event)));
  }

  /** Runs one sweep and gives its result. Nothing runs it on a schedule. */
  sweep(payload: unknown = scheduledEvent()): Promise<any> {
    return this.invoke('sweep', payload);
  }

  /** Gives the handler's result, or throws its error. */
  async invoke(name: FunctionName, payload: unknown): Promise<any> {
    const { result, error } = await this.lambda.invoke(this.functions.get(name) as LambdaFunction, payload);
    if (error) throw new Error(`The ${name} function failed: ${error}`);
    return result;
  }

  /** Lets `interceptor` drop, double or delay the queue's messages from now on; with none, ends that. */
  intercept(queue: SourceName, interceptor?: Interceptor): void {
    this.mappingOf(queue).interceptor = interceptor;
  }

  /** Leaves the queue's messages where they are. The result resumes delivery. */
  pause(queue: SourceName): () => void {
    const mapping = this.mappingOf(queue);
    mapping.paused = true;
    return () => {
      mapping.paused = false;
    };
  }

  /** Changes every function's environment. As with a new deployment, the present processes end. */
  async setEnv(env: Record<string, string>): Promise<void> {
    for (const fn of this.functions.values()) Object.assign(fn.env, env);
    await Promise.all(this.workers.map((worker) => worker.kill()));
  }

  /** Waits until no invocation runs and the events and steps queues are empty, of delayed messages too. */
  async idle(timeoutMs = 60_000): Promise<void> {
    const limit = Date.now() + timeoutMs;
    for (let work = await this.work(); work.length > 0; work = await this.work()) {
      if (Date.now() > limit) throw new Error(`The stack is not idle after ${timeoutMs} ms:\n${work.join('\n')}`);
      await sleep(50);
    }
  }

  /** The functions' AWS calls that their own role's policies in the template do not allow. They were still served. */
  deniedCalls(): (Pick<Call, 'action' | 'resource'> & { function: string })[] {
    return [...this.functions.values()].flatMap(({ name, role, env }) => {
      const statements = statementsOf(this.resources, role);
      return this.options.aws.calls
        .filter((call) => call.accessKeyId === env.AWS_ACCESS_KEY_ID && !allows(statements, call))
        .map(({ action, resource }) => ({ function: name, action, resource }));
    });
  }

  /** The calls of `aws.env` that `grantOperate` does not allow. It needs the prop `operator`. */
  deniedToOperator(): string[] {
    const role = this.resources.ofType('AWS::IAM::Role').find(({ name }) => name.includes('Operator')) as Resource;
    const statements = statementsOf(this.resources, role.arn);
    return this.options.aws.calls
      .filter((call) => call.caller === 'operator' && !allows(statements, call))
      .map(({ action, resource }) => `${action} on ${resource}`);
  }

  async stop(): Promise<void> {
    await Promise.all([...[...this.mappings.values()].map((mapping) => mapping.stop()), this.lambda.stop()]);
  }

  private async work(): Promise<string[]> {
    const before = this.invocations.length;
    const running = this.invocations.filter(({ end }) => !end);
    const queued = [...(await this.queue('events').messages()), ...(await this.queue('steps').messages())];
    const invocations = [...running, ...this.invocations.slice(before)];
    return [...invocations.map((one) => `${one.function} is running`), ...queued.map(({ body }) => `queued: ${body}`)];
  }

  private mappingOf(queue: SourceName): Mapping {
    return this.mappings.get(this.queue(queue).arn) as Mapping;
  }

  private define(name: FunctionName): LambdaFunction & { role: string } {
    const physicalName = this.output.functions[name];
    const { arn, properties } = this.resources
      .ofType('AWS::Lambda::Function')
      .find((fn) => fn.name === physicalName) as Resource;
    const bundle = this.options.bundles?.[name] ?? join(ROOT, 'dist/functions', name, 'index.cjs');
    if (!existsSync(bundle)) throw new Error(`${bundle} is missing. Run "npm run build".`);
    return {
      name,
      physicalName,
      arn,
      bundle,
      role: properties.Role,
      timeoutSeconds: properties.Timeout ?? 3,
      memoryMb: properties.MemorySize ?? 128,
      env: { ...this.options.aws.envFor(name), ...properties.Environment?.Variables, ...this.options.env },
    };
  }

  private connect({ properties }: Resource): void {
    const { concurrency = 4, visibilityFactor = 1 } = this.options;
    const fn = [...this.functions.values()].find(({ physicalName }) => physicalName === properties.FunctionName);
    const source = this.resources.ofType('AWS::SQS::Queue').find(({ arn }) => arn === properties.EventSourceArn);
    const mapping = new Mapping({
      queue: this.queues.find(({ arn }) => arn === source?.arn) as Queue,
      batchSize: properties.BatchSize ?? 10,
      partialFailures: properties.FunctionResponseTypes?.includes('ReportBatchItemFailures') ?? false,
      concurrency: Math.min(concurrency, properties.ScalingConfig?.MaximumConcurrency ?? concurrency),
      redeliverySeconds: (source?.properties.VisibilityTimeout ?? 30) * visibilityFactor,
      invoke: (event, onFreeze) => this.lambda.invoke(fn as LambdaFunction, event, onFreeze),
    });
    this.mappings.set(properties.EventSourceArn, mapping);
  }
}

export async function deploy(options: DeployOptions): Promise<Stack> {
  const { aws, lab, name = 'presurge' } = options;
  const template = options.template ?? (await synthesize({ cluster: aws.eks.cluster.name }));
  if (lab) aws.attach(lab);
  const resources = new Resources(template, name, aws.sqs);
  const outputs = Object.entries(template.Outputs ?? {}).map(([OutputKey, { Value, Description }]) => ({
    OutputKey,
    OutputValue: resources.resolve(Value),
    Description,
  }));
  const output = outputs.find(({ Description }) => Description === OUTPUT.description);
  if (!output) throw new Error(`The template has no output described as "${OUTPUT.description}".`);
  aws.stacks.set(name, outputs);
  createHooks(aws, resources);
  return new Stack(name, options, resources, await createQueues(aws, resources), JSON.parse(output.OutputValue));
}

function createQueues(aws: Aws, resources: Resources): Promise<Queue[]> {
  return Promise.all(
    resources
      .ofType('AWS::SQS::Queue')
      .map(({ name, properties: { VisibilityTimeout, RedrivePolicy, DelaySeconds } }) =>
        aws.sqs.createQueue(name, { VisibilityTimeout, RedrivePolicy, DelaySeconds }),
      ),
  );
}

function createHooks(aws: Aws, resources: Resources): void {
  for (const { name, properties } of resources.ofType('AWS::AutoScaling::LifecycleHook')) {
    const { AutoScalingGroupName, LifecycleHookName = name, LifecycleTransition, HeartbeatTimeout = 3600 } = properties;
    const transition = LifecycleTransition === TRANSITIONS.launch ? 'launch' : 'terminate';
    aws.scaling.addHook(AutoScalingGroupName, LifecycleHookName, transition, HeartbeatTimeout);
  }
}
