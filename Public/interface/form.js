import { Problem } from "../gateway/api.js";
import { explain } from "../language/translate.js";
import { changed } from "../state/store.js";
import { button } from "./controls.js";
import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Props} Props */

/** A form that is sent once at a time, and shows a refusal beside what was typed. */
export class Form {
  isBusy = false;
  /** @type {Failure | null} */
  failure = null;

  /**
   * @param {() => unknown} submit
   * @param {...Child} children
   */
  view(submit, ...children) {
    /** @param {SubmitEvent} event */
    const onsubmit = (event) => {
      event.preventDefault();
      return this.run(submit);
    };
    const refusal = this.failure && h("p.refusal", { role: "alert" }, explain(this.failure));
    return h("form.form", { onsubmit, "aria-busy": this.isBusy }, ...children, refusal);
  }

  /** @param {() => unknown} action */
  async run(action) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.failure = null;
    changed();
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.failure = error;
    } finally {
      this.isBusy = false;
      changed();
    }
  }
}

/**
 * @param {string} label
 * @param {Props} [props]
 */
export const submitButton = (label, props) =>
  button(label, undefined, { type: "submit", class: "primary", ...props });
