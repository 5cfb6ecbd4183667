/** The three steps of every act: fill in, check what it would do, and confirm. */
import type { ComponentChild, ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { asRefusal, post, type Refusal } from "../api";
import { useDesk } from "../context";
import type { ActRequest, Outcome, Preview } from "../types";
import { explain, useWords } from "../words";

const REASON_BYTES_MAX = 239;

interface ActDialogProps {
  title: string;
  /** Whom it is about. */
  subject?: string;
  danger?: boolean;
  /** Or a sentence, while the form is not right. */
  request: (reason: string) => ActRequest | string;
  /** What it would do, given the cluster's dry run if the act has one. */
  effect: (dryRun: Outcome | null) => ComponentChild;
  children?: ComponentChildren;
}

export function Said({ outcome }: { outcome: Outcome }) {
  const t = useWords();
  const { partitions } = useDesk().overview;
  const lines = outcome.results?.map(
    ({ partition, message }) => (partitions.length > 1 ? t.ofPartition(partition) : "") + message,
  );
  return (
    <div class="said">
      {(lines ?? [outcome.message]).map((line) => (
        <p key={line}>{line}</p>
      ))}
    </div>
  );
}

function Result({ outcome }: { outcome: Outcome }) {
  const t = useWords();
  return (
    <>
      <p class={outcome.ok ? "notice good" : "notice bad"} role="status">
        {outcome.ok ? t.dialog.done : t.dialog.failed}
      </p>
      <Said outcome={outcome} />
    </>
  );
}

export function ActDialog({ title, subject, danger, request, effect, children }: ActDialogProps) {
  const t = useWords();
  const { show, isLive } = useDesk();
  const frame = useRef<HTMLDialogElement | null>(null);
  const [reason, setReason] = useState("");
  const [preview, setPreview] = useState<Preview | null>(null);
  const [outcome, setOutcome] = useState<Outcome | null>(null);
  const [complaint, setComplaint] = useState("");
  const [isInDoubt, setInDoubt] = useState(false);
  const [isBusy, setBusy] = useState(false);
  useEffect(() => frame.current?.showModal(), []);
  const step = outcome || isInDoubt ? "result" : preview ? "preview" : "form";

  async function call(work: () => Promise<void>, fail: (refusal: Refusal) => void): Promise<void> {
    setComplaint("");
    setBusy(true);
    await work().catch((error) => fail(asRefusal(error)));
    setBusy(false);
  }

  function check(): void {
    const isLong = new TextEncoder().encode(reason).length > REASON_BYTES_MAX;
    const wanted = isLong ? t.dialog.reasonTooLong : request(reason);
    if (typeof wanted === "string") setComplaint(wanted);
    else
      void call(
        async () => setPreview(await post<Preview>("preview", { ...wanted, reason })),
        (refusal) => setComplaint(explain(t, refusal)),
      );
  }

  const confirm = () =>
    call(
      async () => {
        setOutcome(await post<Outcome>("confirm", { ticket: preview?.ticket }));
        setInDoubt(false);
      },
      (refusal) => {
        const isUnknown = refusal.code === "no_answer";
        setInDoubt(isInDoubt || isUnknown);
        setComplaint(isUnknown ? t.dialog.unknown : explain(t, refusal));
      },
    );

  return (
    <dialog ref={frame} aria-label={title} onClose={() => show(null)} onCancel={(e) => isBusy && e.preventDefault()}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (step === "form" && !isBusy) check();
        }}
      >
        <header>
          <h2>
            {title} <span class="subject">{subject ?? t.dialog.everyAccount}</span>
          </h2>
          <ol class="steps">
            {(["form", "preview", "result"] as const).map((each) => (
              <li key={each} aria-current={each === step ? "step" : undefined}>
                {t.dialog.steps[each]}
              </li>
            ))}
          </ol>
        </header>
        {!isLive && step !== "result" && <p class="notice warn">{t.dialog.notLive}</p>}
        <fieldset hidden={step !== "form"} disabled={isBusy}>
          {children}
          <label>
            {t.reason} <small>{t.dialog.reasonHint}</small>
            <input name="reason" required autocomplete="off" onInput={(e) => setReason(e.currentTarget.value.trim())} />
          </label>
        </fieldset>
        {step === "preview" && preview && (
          <div class="effect">
            {preview.ticket ? effect(preview.dry_run) : <p class="notice bad">{t.dialog.refused}</p>}
            {!preview.ticket && preview.dry_run && <Said outcome={preview.dry_run} />}
            <p class="aside">
              {t.reason}: {reason}
            </p>
          </div>
        )}
        {outcome && <Result outcome={outcome} />}
        {complaint && (
          <p class="notice bad" role="alert">
            {complaint}
          </p>
        )}
        {/* Confirm is never where Preview was, so that a double click on the one cannot reach the other. */}
        <footer>
          {step !== "form" && preview?.ticket && !outcome?.ok && (
            <button type="button" class={danger ? "primary danger" : "primary"} disabled={isBusy} onClick={confirm}>
              {isBusy ? t.dialog.busy : step === "result" ? t.dialog.retry : t.dialog.confirm}
            </button>
          )}
          <span class="end">
            {step === "preview" && (
              <button type="button" disabled={isBusy} onClick={() => setPreview(null)}>
                {t.dialog.back}
              </button>
            )}
            {step !== "preview" && (
              <button type="button" disabled={isBusy} onClick={() => show(null)}>
                {t.dialog.dismiss}
              </button>
            )}
            {step === "form" && (
              <button type="submit" class="primary" disabled={isBusy}>
                {isBusy ? t.dialog.busy : t.dialog.preview}
              </button>
            )}
          </span>
        </footer>
      </form>
    </dialog>
  );
}
