import { avatar } from "../interface/avatar.js";
import { choice } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { collator } from "../language/formats.js";
import { t } from "../language/translate.js";
import { nameOf, shortId } from "../state/queries.js";
import { changed } from "../state/store.js";

/**
 * A list of peers to tick.
 * @param {string} legend
 * @param {string[]} ids
 * @param {Set<string>} chosen changed in place
 */
export function peerPicker(legend, ids, chosen) {
  const rows = [...ids]
    .sort((a, b) => collator().compare(nameOf(a), nameOf(b)))
    .map((id) => {
      const onchange = () => {
        if (!chosen.delete(id)) chosen.add(id);
        changed();
      };
      const input = { type: "checkbox", checked: chosen.has(id), onchange };
      return h(
        "div",
        { key: id },
        choice(input, avatar(id), h("span.clip.grow", nameOf(id)), h("code.hint", shortId(id))),
      );
    });
  return h(
    "fieldset",
    h("legend.label", legend),
    rows.length > 0 ? h("div.picker", rows) : h("p.hint", t("group.nobody")),
  );
}
