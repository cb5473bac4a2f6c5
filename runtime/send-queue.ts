// Bytes that a socket has not taken yet. Small writes share a piece and large ones are cut up, so memory follows the
// number of bytes, whatever the number of writes, and is given back as they leave.

const SHARED_PIECE_BYTES = 16 * 1024;
const MAX_PIECE_BYTES = 1 << 20;

interface Piece {
  readonly bytes: Buffer;
  length: number;
  next: Piece | undefined;
}

export class SendQueue {
  #first: Piece | undefined;
  #last: Piece | undefined;

  /** Copies the bytes. */
  append(bytes: Buffer, start: number, end: number): void {
    for (let at = start; at < end; ) {
      const last = this.#last;
      const piece = last && last.length < last.bytes.length ? last : this.#addPiece(end - at);
      const copied = bytes.copy(piece.bytes, piece.length, at, end);
      piece.length += copied;
      at += copied;
    }
  }

  take(): Buffer | undefined {
    const piece = this.#first;
    this.#first = piece?.next;
    if (this.#first === undefined) this.#last = undefined;
    return piece?.bytes.subarray(0, piece.length);
  }

  clear(): void {
    this.#first = this.#last = undefined;
  }

  #addPiece(wantedBytes: number): Piece {
    const bytes = Buffer.allocUnsafeSlow(Math.min(Math.max(wantedBytes, SHARED_PIECE_BYTES), MAX_PIECE_BYTES));
    const piece = { bytes, length: 0, next: undefined };
    if (this.#last) this.#last.next = piece;
    else this.#first = piece;
    this.#last = piece;
    return piece;
  }
}
