// A status as a shape and a word, so that colour never carries it alone.
import type { ReactElement } from 'react';
import type { Status, Tone } from '../status.ts';

const CIRCLE = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';

const SHAPES: Record<Tone, string> = {
  good: `${CIRCLE}M5.4 8.2l1.8 1.8 3.4-3.8`,
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01',
  bad: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4',
  working: `${CIRCLE}M8 4.75V8l2.25 1.5`,
  neutral: `${CIRCLE}M5.25 8h5.5M8.5 5.75L10.75 8 8.5 10.25`,
};

export function ToneIcon({ tone }: { tone: Tone }): ReactElement {
  return (
    <svg className="icon" data-tone={tone} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[tone]} />
    </svg>
  );
}

export function StatusMark({ status, pill = false }: { status: Status; pill?: boolean }): ReactElement {
  return (
    <span className={pill ? 'status pill' : 'status'} data-tone={status.tone}>
      <ToneIcon tone={status.tone} />
      {status.label}
    </span>
  );
}
