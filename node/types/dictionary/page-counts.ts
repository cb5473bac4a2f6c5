// Running totals of the elements in a dictionary's pages (a Fenwick tree), by which a random rank finds its page.

export class PageCounts {
  /** Node n, counted from 1, totals the `n & -n` pages that end with page n - 1. */
  #totals = [0];

  addPage(): void {
    const totals = this.#totals;
    const node = totals.length;
    let total = 0;
    for (let step = 1; step < (node & -node); step <<= 1) total += totals[node - step];
    totals.push(total);
  }

  change(page: number, amount: number): void {
    const totals = this.#totals;
    for (let node = page + 1; node < totals.length; node += node & -node) totals[node] += amount;
  }

  /** The page of the element that has `rank` others before it. */
  pageOf(rank: number): number {
    const totals = this.#totals;
    let page = 0;
    let left = rank;
    for (let step = 1 << (31 - Math.clz32(totals.length)); step > 0; step >>= 1) {
      if (page + step >= totals.length || totals[page + step] > left) continue;
      page += step;
      left -= totals[page];
    }
    return page;
  }

  clone(): PageCounts {
    const copy = new PageCounts();
    copy.#totals = this.#totals.slice();
    return copy;
  }
}
