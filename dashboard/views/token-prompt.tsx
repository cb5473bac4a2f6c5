// Asks for the admin token.
import { type ReactElement, type SyntheticEvent, useEffect, useId, useRef, useState } from 'react';
import { Panel } from '../parts/panel.tsx';
import { StatusMark } from '../parts/status-mark.tsx';

interface TokenPromptProps {
  readonly wasRefused: boolean;
  onSubmit(token: string): void;
}

/** What an HTTP header can carry. Anything else makes fetch throw, which would look like a lost connection. */
const SENDABLE = /^[\x20-\x7e\xa0-\xff]+$/;

export function TokenPrompt({ wasRefused, onSubmit }: TokenPromptProps): ReactElement {
  const fieldId = useId();
  const field = useRef<HTMLInputElement>(null);
  const [isMalformed, setMalformed] = useState(false);
  useEffect(() => field.current?.focus(), []);

  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    const token = field.current?.value.trim() ?? '';
    const isSendable = SENDABLE.test(token);
    field.current?.select();
    setMalformed(!isSendable);
    if (isSendable) onSubmit(token);
  };

  const problem = isMalformed ? 'That is not a token. Check what you pasted.' : wasRefused && 'That token was refused.';
  return (
    <Panel title="Sign in" className="token-prompt">
      <form className="prose" onSubmit={submit}>
        <p>
          This sentinel asks for the token in its <code>PICKET_TOKEN</code>. The page keeps it until you close the tab.
        </p>
        <label htmlFor={fieldId}>Admin token</label>
        {/* Without a name, no form submission can put the token in a URL. */}
        <input id={fieldId} ref={field} type="password" autoComplete="off" required aria-invalid={Boolean(problem)} />
        {problem && (
          <p role="alert">
            <StatusMark status={{ label: problem, tone: 'bad' }} />
          </p>
        )}
        <button type="submit" className="primary">
          Sign in
        </button>
      </form>
    </Panel>
  );
}
