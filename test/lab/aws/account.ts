/** The made-up account that the loopback services belong to. */

export const ACCOUNT = '111122223333';
export const REGION = 'eu-west-1';
export const CLUSTER = 'demo';

export const arn = (service: string, resource: string): string => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

export const TOPIC_ARN = arn('sns', 'maintenance');
export const WEBHOOK_SECRET_ARN = arn('secretsmanager', 'secret:webhook-AbCdEf');

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken: string;
}
