// The changes that this page has seen, newest first.
import type { ReactElement } from 'react';
import type { SeenChange } from '../feed/changes.ts';
import { formatTime } from '../format.ts';
import { Panel } from '../parts/panel.tsx';
import { ToneIcon } from '../parts/status-mark.tsx';

export function ChangeList({ changes }: { changes: readonly SeenChange[] }): ReactElement {
  return (
    <Panel title="Changes" aside={<span className="note">since this page opened</span>}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the list scrolls, and the keyboard must reach it. */}
      <div className="changes" role="log" aria-label="Changes" tabIndex={0}>
        {changes.length === 0 && <p className="note">None so far. Failovers and recoveries appear as they happen.</p>}
        <ol>
          {changes.map(({ serial, tone, title, detail, atMs }) => (
            <li key={serial}>
              <ToneIcon tone={tone} />
              <strong>{title}</strong>
              <time dateTime={new Date(atMs).toISOString()}>{formatTime(atMs)}</time>
              <span>{detail}</span>
            </li>
          ))}
        </ol>
      </div>
    </Panel>
  );
}
