// An episode of the game, from the formulas `reset` and `step`. Their inputs and outputs are laid out as in rules.py.
const TALLY = 3;

// The numbers that the compiled game draws for this key, at this step.
function draws(key, count, tick, stream) {
  return Array.from({ length: count }, (_, row) => {
    let wide = BigInt.asUintN(64, BigInt((tick * count + row) * 2 + stream + 1) * 0x9e3779b97f4a7c15n);
    for (const [shift, mixer] of [[30n, 0xbf58476d1ce4e5b9n], [27n, 0x94d049bb133111ebn], [31n, 1n]])
      wide = BigInt.asUintN(64, (wide ^ (wide >> shift)) * mixer);
    let bits = key;
    for (const half of [wide, wide >> 32n]) {
      bits = (bits + Number(BigInt.asUintN(32, half))) | 0;
      for (const [shift, mixer] of [[16, 0x7feb352d], [15, 0x846ca68b], [16, 1]])
        bits = Math.imul(bits ^ (bits >>> shift), mixer);
    }
    return ((bits >>> 9) + 0.5) / 2 ** 23;
  });
}

// The outputs by which a network would take an action.
const outputsFor = (action) =>
  data.chooses ? Array.from({ length: data.outputs }, (_, choice) => Number(choice === action[0])) : action;

class Episode {
  // In a match, `rival` leads from an observation to outputs, or is null for a random player.
  constructor(key, rival = null, side = 0) {
    const terms = data.seats > 1 ? [side, Number(!rival)] : [];
    Object.assign(this, { key, rival, tick: 0 });
    this.values = [1, 0, 0, ...reset([...draws(key, data.reset_draws, 0, 0), ...terms])];
  }

  get over() {
    return !this.values[0] || this.tick >= data.steps || !this.seen(0).every(Number.isFinite);
  }

  get score() {
    return this.values[1];
  }

  get state() {
    return this.values.slice(TALLY, TALLY + data.states);
  }

  seen(seat) {
    const start = TALLY + data.carried + seat * data.observations;
    return this.values.slice(start, start + data.observations);
  }

  allows(choice) {
    if (!Number.isInteger(choice) || choice >= data.outputs) return false; // a shape may hold any number
    return !data.flags || this.values[TALLY + data.states + choice] !== 0;
  }

  // Whether the first seat's choice makes any difference. In a game of turns, that is when it is its turn.
  needsChoice() {
    const choices = [...Array(data.outputs).keys()].filter((choice) => this.allows(choice));
    return new Set(choices.map((choice) => String(this.after(outputsFor([choice]))))).size > 1;
  }

  after(outputs) {
    // A rival with memory must see each step once, however often this is asked.
    this.reply ??= data.seats < 2 ? [] : (this.rival?.(this.seen(1)) ?? Array(data.outputs).fill(0));
    const chance = draws(this.key, data.step_draws, this.tick, 1);
    return step([...chance, ...outputs, ...this.reply, ...this.values.slice(0, TALLY + data.carried)]);
  }

  advance(outputs) {
    this.values = this.after(outputs);
    this.reply = null;
    this.tick++;
  }
}
