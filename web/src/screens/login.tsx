import { useState } from "preact/hooks";
import { asRefusal, logIn, type Refusal } from "../api";
import { explain, LanguageButton, useWords } from "../words";

export function Login() {
  const t = useWords();
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const [isBusy, setBusy] = useState(false);
  async function submit(form: HTMLFormElement): Promise<void> {
    const fields = new FormData(form);
    setRefusal(null);
    setBusy(true);
    await logIn(String(fields.get("name")).trim(), String(fields.get("password")).trim()).catch((error) =>
      setRefusal(asRefusal(error)),
    );
    setBusy(false);
  }
  return (
    <form
      class="login panel"
      onSubmit={(event) => {
        event.preventDefault();
        void submit(event.currentTarget);
      }}
    >
      <div class="brand">
        <img src="icon.svg" alt="" />
        <h1>Tickwire</h1>
        <LanguageButton />
      </div>
      <p class="aside">{t.login.title}</p>
      <label>
        {t.login.name}
        <input name="name" autocomplete="username" autocapitalize="none" required />
      </label>
      <label>
        {t.login.password}
        <input name="password" type="password" autocomplete="current-password" required />
      </label>
      {refusal && (
        <p class="notice bad" role="alert">
          {explain(t, refusal)}
        </p>
      )}
      <button type="submit" class="primary" disabled={isBusy}>
        {t.login.submit}
      </button>
    </form>
  );
}
