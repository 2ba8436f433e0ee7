// Ranks packages as `pipkg search` does (pipkg/registry/search.py).
"use strict";

const MAX_WORDS = 16;

// Letter case and full-width forms make no difference.
const fold = (text) => text.normalize("NFKC").toLowerCase();

// Chinese puts no space before a Latin word.
const wordsOf = (query) =>
  (fold(query).match(/[\u2e80-\u9fff]+|[^\s\u2e80-\u9fff]+/g) ?? []).slice(0, MAX_WORDS);

// Chinese words are not spaced either, so a phrase matches through its pairs of characters.
function pairsOf(word) {
  const characters = [...word];
  if (characters.length < 3 || word < "\u2e80") return [];
  return characters.slice(1).map((second, position) => characters[position] + second);
}

function folded({ id, name, terms, description }) {
  return {
    name: fold(name),
    slug: id.slice(id.indexOf("/") + 1),
    keywords: fold(terms.join("\n")),
    everything: fold([id, name, description, ...terms].join("\n")),
  };
}

function wordScore(card, { word, pairs }) {
  const { name, slug, keywords, everything } = card.folded;
  if (!everything.includes(word)) {
    return 2 * pairs.filter((pair) => everything.includes(pair)).length > pairs.length ? 0.5 : 0;
  }
  if (word === name || word === slug) return 8;
  if (name.includes(word) || card.id.includes(word)) return 4;
  return keywords.includes(word) ? 2 : 1;
}

function score(card, asked) {
  let total = 0;
  for (const each of asked) {
    const points = wordScore(card, each);
    if (!points) return 0;
    total += points;
  }
  return total;
}

// The cards come sorted by id and the sort is stable, so ties stay in that order.
function search(cards, words) {
  if (!words.length) return cards;
  const asked = words.map((word) => ({ word, pairs: pairsOf(word) }));
  for (const card of cards) card.score = score(card, asked);
  return cards.filter((card) => card.score).sort((a, b) => b.score - a.score);
}
