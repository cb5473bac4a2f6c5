// What DUMP and FUNCTION DUMP give: RDB data, then the format's version in two bytes and a checksum of all that.
import { Slice, type Span } from '../../protocol/bytes.ts';
import { expectWork } from '../../protocol/large-work.ts';
import { CRC_BYTES, crc64 } from './crc64.ts';
import { NEWEST_REDIS_VERSION, RDB_VERSION, VALKEY_VERSION } from './format.ts';
import { RdbReader } from './reader.ts';
import type { RdbWriter } from './writer.ts';

const FOOTER_BYTES = 2 + CRC_BYTES;

export interface Payload {
  readonly version: number;
  readonly reader: RdbReader;
}

/** Ends what the writer holds with the footer, and gives the whole. */
export function sealPayload(writer: RdbWriter, version = RDB_VERSION): Span {
  const { output } = writer.byte(version).byte(version >> 8);
  const checksum = Buffer.alloc(CRC_BYTES);
  checksum.writeBigUInt64LE(crc64(output));
  return writer.raw(Slice.of(checksum)).output;
}

/** Undefined if the version is unknown or the checksum is wrong. */
export function openPayload({ block, start, end }: Span): Payload | undefined {
  if (end - start < FOOTER_BYTES) return undefined;
  const version = block.view.getUint16(end - FOOTER_BYTES, true);
  if (version > NEWEST_REDIS_VERSION && version !== VALKEY_VERSION) return undefined;
  expectWork(end - start);
  if (crc64(new Slice(block, start, end - CRC_BYTES)) !== block.view.getBigUint64(end - CRC_BYTES, true))
    return undefined;
  return { version, reader: new RdbReader(new Slice(block, start, end - FOOTER_BYTES)) };
}
