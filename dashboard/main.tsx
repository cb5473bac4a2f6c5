// Mounts the page.
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app.tsx';
import './styles/theme.css';
import './styles/page.css';
import './styles/parts.css';
import './styles/group.css';
import './styles/nodes.css';
import './styles/sidebar.css';

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
