// Asks for the admin token.
import { type ReactElement, type SyntheticEvent, useEffect, useId, useRef } from 'react';
import { Panel } from '../parts/panel.tsx';
import { StatusMark } from '../parts/status-mark.tsx';

interface TokenPromptProps {
  readonly wasRefused: boolean;
  onSubmit(token: string): void;
}

export function TokenPrompt({ wasRefused, onSubmit }: TokenPromptProps): ReactElement {
  const fieldId = useId();
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);

  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    field.current?.select();
    onSubmit(field.current?.value.trim() ?? '');
  };

  return (
    <Panel title="Sign in" className="token-prompt">
      <form className="prose" onSubmit={submit}>
        <p>
          This sentinel asks for the token in its <code>PICKET_TOKEN</code>. The page keeps it until you close the tab.
        </p>
        <label htmlFor={fieldId}>Admin token</label>
        {/* Without a name, no form submission can put the token in a URL. */}
        <input id={fieldId} ref={field} type="password" autoComplete="off" required aria-invalid={wasRefused} />
        {wasRefused && (
          <p role="alert">
            <StatusMark status={{ label: 'That token was refused.', tone: 'bad' }} />
          </p>
        )}
        <button type="submit" className="primary">
          Sign in
        </button>
      </form>
    </Panel>
  );
}
