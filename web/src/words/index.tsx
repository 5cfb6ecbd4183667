/** The page's language: the browser's at first, and then the one that was last chosen. */
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Refusal } from "../api";
import { en, type Words } from "./en";
import { zh } from "./zh";

const LANGUAGE_KEY = "tickwire.language";
const WordsContext = createContext({ words: en, choose: (_words: Words) => {} });

export function WithWords({ children }: { children: ComponentChildren }) {
  const [words, setWords] = useState(
    (localStorage.getItem(LANGUAGE_KEY) ?? navigator.language).startsWith("zh") ? zh : en,
  );
  useEffect(() => {
    document.documentElement.lang = words.language;
  }, [words]);
  const choose = (chosen: Words) => {
    localStorage.setItem(LANGUAGE_KEY, chosen.language);
    setWords(chosen);
  };
  return <WordsContext.Provider value={{ words, choose }}>{children}</WordsContext.Provider>;
}

export const useWords = (): Words => useContext(WordsContext).words;

export function LanguageButton() {
  const { words, choose } = useContext(WordsContext);
  const other = words === en ? zh : en;
  return (
    <button type="button" class="plain" lang={other.language} onClick={() => choose(other)}>
      {other.languageName}
    </button>
  );
}

/** A name that the table lacks is shown as the server gave it. */
export const named = (table: Record<string, string>, name: string): string =>
  (Object.hasOwn(table, name) && table[name]) || name;

export const explain = (t: Words, refusal: Refusal): string =>
  refusal.code === "too_many_tries"
    ? t.login.wait(refusal.waitSeconds)
    : Object.hasOwn(t.refusals, refusal.code)
      ? named(t.refusals, refusal.code)
      : refusal.message;
