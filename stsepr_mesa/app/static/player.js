// Play, pause, step and speed. It asks for more hours only when the last frame has come.
import { grouped, h } from "./dom.js";

const SPEEDS = { 1: "1 hour/s", 3: "3 hours/s", 8: "8 hours/s", 24: "1 day/s", 168: "1 week/s" };
const REQUESTS_A_SECOND = 8; // at higher speeds each request asks for several hours

export class Player {
  mode = "paused"; // or "playing", or "finishing"
  waiting = false;
  due = 0;

  constructor(ask, resettable) {
    this.ask = ask;
    const button = (text, title, onclick) => h("button", { title, onclick }, text);
    this.play = button("Play", "", () => this.switchTo(this.mode === "paused" ? "playing" : "paused"));
    this.play.classList.add("play");
    this.step = button("Step", "One hour", () => (this.switchTo("paused"), ask({ ask: "advance", hours: 1 })));
    this.finish = button("Finish", "Run to the end as fast as possible", () => this.switchTo("finishing"));
    const reset = button("Reset", "Back to the start of the same run", () => (this.switchTo("paused"), ask({ ask: "reset" })));
    const speeds = Object.entries(SPEEDS).map(([value, text]) => h("option", { value, selected: value === "3" }, text));
    this.speed = h("select", { ariaLabel: "Speed" }, speeds);
    [this.date, this.time, this.extent] = [h("span.date"), h("span.time"), h("small.extent")];
    this.progress = h(".elapsed");
    const buttons = h(".buttons", {}, this.play, this.step, this.finish, resettable && reset, this.speed);
    const clock = h(".clock", {}, h("div", {}, this.date, this.extent), this.time);
    this.element = h(".player", {}, buttons, clock, this.progress);
  }

  switchTo(mode) {
    Object.assign(this, { mode, waiting: false, due: 0 });
    this.play.textContent = mode === "paused" ? "Play" : "Pause";
    this.play.classList.toggle("playing", mode !== "paused");
  }

  get interval() {
    return 1000 / Math.min(+this.speed.value, REQUESTS_A_SECOND);
  }

  /** How long a frame's hours take to go by on the map: as long as the wait for the next. */
  get glide() {
    return this.mode === "paused" ? 700 : this.interval;
  }

  update({ sides, problem }, scenes) {
    this.waiting = false;
    const running = sides.some((side) => side.running);
    if (!running || problem) this.switchTo("paused");
    if (!running && [this.play, this.step, this.finish].some((button) => button.matches(":focus-visible"))) this.speed.focus();
    for (const button of [this.play, this.step, this.finish]) button.disabled = !running;
    const longest = scenes.findIndex((scene) => scenes.every((other) => other.ticks <= scene.ticks));
    const [{ date, time, zone, tick }, { ticks, people }] = [sides[longest], scenes[longest]];
    this.date.textContent = date;
    this.time.replaceChildren(time, h("small", {}, zone));
    const days = Math.ceil(ticks / 24);
    const stage = running ? `day ${Math.min(days, 1 + Math.floor(tick / 24))} of ${days}` : "finished";
    this.extent.textContent = `${grouped(people)} people · ${stage}`;
    this.progress.style.width = `${(100 * tick) / ticks}%`;
  }

  poll(now) {
    if (this.mode === "paused" || this.waiting || now < this.due) return;
    const finishing = this.mode === "finishing";
    this.waiting = true;
    this.due = finishing ? 0 : Math.max(this.due + this.interval, now + this.interval / 2);
    this.ask({ ask: "advance", hours: finishing ? 1e6 : Math.round((this.speed.value * this.interval) / 1000) });
  }
}
