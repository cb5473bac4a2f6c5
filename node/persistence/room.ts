// Waiting out a full disk.
import { isLackOfRoom } from '../../runtime/durable-file.ts';

const RETRY_MS = 1000;

/** Repeats the step until it fits. Any other failure is thrown, and so is whatever `waiting` throws. */
export async function whenThereIsRoom(step: () => void, waiting: (lack: Error) => void): Promise<void> {
  for (;;) {
    try {
      return step();
    } catch (error) {
      if (!isLackOfRoom(error)) throw error;
      waiting(error as Error);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
