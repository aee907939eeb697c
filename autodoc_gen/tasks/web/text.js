// The twins of the steps in tokens.py, entities.py, embedding.py and generation.py. A program supplies Tokenizer.

const tokenizerOf = (spec) => new Tokenizer(spec, { clean_up_tokenization_spaces: spec.decoder?.cleanup ?? false });

async function TokenizerFile({ file }) {
  return tokenizerOf(JSON.parse(await readText(file)));
}

// BERT's tokenizer, from its vocab.txt.
async function WordPieces({ file, lowercase, stripAccents = null }) {
  const pieces = (await readText(file)).replace(/\r?\n$/, "").split(/\r?\n/);
  const vocab = Object.fromEntries(pieces.map((piece, id) => [piece, id]));
  return tokenizerOf({
    added_tokens: [],
    normalizer: { type: "BertNormalizer", lowercase, clean_text: true, handle_chinese_chars: true, strip_accents: stripAccents },
    pre_tokenizer: { type: "BertPreTokenizer" },
    model: { type: "WordPiece", vocab, unk_token: "[UNK]", continuing_subword_prefix: "##", max_input_chars_per_word: 100 },
    post_processor: { type: "BertProcessing", cls: ["[CLS]", vocab["[CLS]"]], sep: ["[SEP]", vocab["[SEP]"]] },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
  });
}

// Cuts a text to the `longest` that the model takes. With a `padding` token, it is filled up to that too.
function Tokens({ vocabulary: tokenizer, longest, padding = null }) {
  const framed = (first, second = null) => tokenizer.post_processor?.(first, second, true) ?? { tokens: first.concat(second ?? []) };
  function feeds(ids, types = ids.map(() => 0)) {
    const unused = range(0, padding === null ? 0 : longest - ids.length);
    return {
      input_ids: row([...ids, ...unused.map(() => padding)]),
      attention_mask: row([...ids.map(() => 1), ...unused.map(() => 0)]),
      token_type_ids: row([...types, ...unused.map(() => 0)]),
      position_ids: row(range(0, ids.length + unused.length)),
    };
  }
  function prepare(...texts) {
    const sides = texts.map((text) => tokenizer.tokenize(text));
    const room = longest - framed(...sides.map(() => [])).tokens.length;
    const longer = () => (sides[0].length >= sides.at(-1).length ? sides[0] : sides.at(-1));
    while (sum(sides.map((side) => side.length)) > room) longer().pop();
    const { tokens, token_type_ids } = framed(...sides);
    return feeds(tokens.map((token) => tokenizer.token_to_id(token) ?? tokenizer.model.unk_token_id), token_type_ids);
  }
  return Object.assign(prepare, { tokenizer, longest, feeds });
}

// One text, or a pair that is written as JSON: ["a question", "a passage"].
const TextOrPair = ({ tokens }) => (given) => {
  const isPair = /^\s*\[\s*"(?:[^"\\\n]|\\["\\/bfnrtu])*"\s*,\s*"(?:[^"\\\n]|\\["\\/bfnrtu])*"\s*\]\s*$/.test(given);
  return tokens(...(isPair ? JSON.parse(given) : [given]));
};

const WholeText = ({ input }) => (text) => ({ [input]: row([text]) });

// A punctuation mark and a Chinese character are words of their own.
const SINGLE = "!-/:-@\\[-\\x60{-~¡§«¶·»¿،؛؟।\\u2010-\\u205e\\u3001-\\u303f\\u3400-\\u9fff\\uff01-\\uff0f\\uff1a-\\uff20";

const WORD = `[${SINGLE}]|[^\\s${SINGLE}]+`;

// Words that belong together. B- begins a run, E- or L- ends it, and S- or U- does both.
function runsOf(words) {
  const runs = [];
  for (const word of words) {
    const kind = word.tag.replace(/^[BIELSU]-/, "");
    const last = runs.at(-1);
    if (last?.kind === kind && !/^[BSU]-/.test(word.tag) && !/^[ELSU]-/.test(last.words.at(-1).tag)) last.words.push(word);
    else runs.push({ kind, words: [word] });
  }
  return runs;
}

// Each entity, with its place in characters. A word has the tag of its first token.
function Tagger({ model, prepare, output, activation, label }) {
  const idsOf = (text) => prepare.tokenizer.encode(text, { add_special_tokens: false }).ids;
  // The ids, and each word's characters by the place of its first token. No token reaches across a space.
  function tokensOf(text) {
    const [ids, spans] = [[], new Map()];
    for (const chunk of text.matchAll(new RegExp(` ?(?:${WORD}){1,32}`, "g"))) {
      const own = idsOf(chunk[0]);
      let shared = 0;
      for (const word of chunk[0].matchAll(new RegExp(WORD, "g"))) {
        const before = chunk[0].slice(0, word.index);
        if (before.trim()) shared = Math.max(shared, idsOf(before).filter((id, place) => id === own[place]).length);
        const [first, start] = [ids.length + shared, chunk.index + word.index];
        if (shared < own.length) spans.set(first, [spans.get(first)?.[0] ?? start, start + word[0].length]);
      }
      ids.push(...own);
    }
    return [ids, spans];
  }
  // A long text is read in windows that overlap, so that every token has context.
  async function scoresOf(ids) {
    const [framed, letter] = [prepare.tokenizer.encode("a").ids, idsOf("a")];
    const lead = framed.indexOf(letter[0]);
    const room = prepare.longest - framed.length + letter.length;
    const scores = [];
    while (scores.length < ids.length) {
      const start = Math.max(scores.length - (room >> 3), 0);
      const end = start + room >= ids.length ? ids.length : start + room - (room >> 3);
      const window = framed.toSpliced(lead, letter.length, ...ids.slice(start, start + room));
      const logits = rowsOf((await model(prepare.feeds(window)))[output]).slice(lead);
      scores.push(...logits.slice(scores.length - start, end - start).map(activation));
    }
    return scores;
  }
  return async (text) => {
    const [ids, spans] = tokensOf(text);
    const scores = await scoresOf(ids);
    const words = [...spans].map(([first, span]) => ({ span, tag: label(argmax(scores[first])), score: Math.max(...scores[first]) }));
    const characters = (end) => [...text.slice(0, end)].length; // an emoji counts as one
    return runsOf(words).filter(({ kind }) => kind !== "O").map((run) => {
      const [start, end] = [run.words[0].span[0], run.words.at(-1).span[1]];
      const score = sum(run.words.map((word) => word.score)) / run.words.length;
      return { entity_group: run.kind, word: text.slice(start, end), start: characters(start), end: characters(end), score };
    });
  };
}

const meanOfTokens = (tokens) => Array.from(tokens[0], (_, place) => sum(tokens.map((token) => token[place])) / tokens.length);

const maxOfTokens = (tokens) => Array.from(tokens[0], (_, place) => Math.max(...tokens.map((token) => token[place])));

const firstToken = (tokens) => Array.from(tokens[0]);

const lastToken = (tokens) => Array.from(tokens.at(-1));

const Embedder = ({ model, prepare, output, pool, normalize }) => async (text) => {
  const feeds = prepare(text);
  const result = (await model(feeds))[output];
  const vector = pool ? pool(rowsOf(result).filter((_, place) => feeds.attention_mask.data[place])) : Array.from(result.data);
  const length = normalize ? Math.max(Math.hypot(...vector), 1e-12) : 1;
  return { embedding: vector.map((value) => value / length) };
};

// The tokens after those that the model has seen.
const tokenFeeds = (tokens, seen) => ({
  input_ids: row(tokens.slice(seen)),
  attention_mask: row(tokens.map(() => 1)),
  position_ids: row(range(seen, tokens.length)),
  cache_position: tensor(range(seen, tokens.length), tokens.length - seen),
  num_logits_to_keep: tensor([tokens.length - seen]),
});

// Gives the scores of the next token. Without a cache, it reads every token again at each step.
const Decoder = ({ model, output = "logits" }) => async (tokens, state) =>
  rowsOf((await model({ ...state, ...tokenFeeds(tokens, 0) }))[output]).at(-1);

// Keeps the keys and values of the tokens so far in `state`. An export may have one file for the later steps.
const CachedDecoder = ({ model, emptyCache, later, output = "logits" }) => async (tokens, state) => {
  const seen = state.seen ?? 0;
  for (const { name, shape } of seen ? [] : model.inputs) {
    const sizes = shape.map((size, axis) => (typeof size === "number" ? size : emptyCache[axis]));
    if (name.startsWith("past_key_values")) state[name] = tensor([], ...sizes);
  }
  const outputs = await ((seen && later) || model)({ ...state, ...tokenFeeds(tokens, seen), use_cache_branch: tensor([seen > 0], 1) });
  for (const [name, value] of Object.entries(outputs)) {
    const isPlaceholder = seen && name.includes(".encoder."); // only the first step works out those of an encoder
    if (name.startsWith("present") && !isPlaceholder) state[name.replace(/^present(_key_values)?/, "past_key_values")] = value;
  }
  state.seen = tokens.length;
  return rowsOf(outputs[output]).at(-1);
};

const decoded = (tokenizer, tokens) => tokenizer.decode(tokens, { skip_special_tokens: true });

// `tell` gets the text so far after each token, and ends the text by giving false.
const Generator = ({ decode, vocabulary: tokenizer, ends, context, maxNewTokens }) => async (prompt, tell) => {
  const given = tokenizer.encode(prompt).ids;
  if (!given.length || given.length >= context) throw new Error(`The prompt has ${given.length} tokens, and the model takes 1 to ${context - 1}.`);
  const [tokens, state] = [[...given], {}];
  // Decoded apart from the prompt, the first word might lose the space before it.
  const answer = () => ({ generated_text: decoded(tokenizer, tokens).slice(decoded(tokenizer, given).length) });
  while (tokens.length < Math.min(given.length + maxNewTokens, context)) {
    const best = argmax(await decode(tokens, state));
    if (ends.includes(best)) break;
    tokens.push(best);
    if ((await tell?.({ partial: answer() })) === false) break;
  }
  return answer();
};
