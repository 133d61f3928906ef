() => {
  const faults = new Set();
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (walker.nextNode()) {
    const text = walker.currentNode, parent = text.parentElement;
    // These are for screen readers, open on a click, or are said another way on a narrow screen.
    const excused = ".unseen, details, option, .no-match, thead, .zero, .as-list";
    if (!text.data.trim() || (parent.closest(excused) && !parent.offsetWidth)) continue;
    if (parent.closest(".unseen")) continue;
    const box = (parent.closest(".matrix, .by-class, .card") ?? document.body).getBoundingClientRect();
    for (const word of text.data.matchAll(/[\p{L}\d]+/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const pieces = [...range.getClientRects()].filter(piece => piece.width);
      if (!pieces.length) faults.add(`hidden: ${word}`);
      if (pieces.length > 1 && !parent.closest(".trace li > code")) faults.add(`broken: ${word}`);
      if (pieces.some(p => p.left < box.left - 1 || p.right > box.right + 1)) faults.add(`outside: ${word}`);
    }
  }
  return [...faults];
}
