"use strict";
// What staff record. The browser keeps each record, and nothing else of a student, until a report shows it as received.

const COLUMNS = ["code_module", "code_presentation", "id_student", "date", "outcome", "staff", "note", "recorded_at", "record_id", "undoes"];
const LASTING = ["opted_out", "opted_in", "undo"]; // These neither replace a record nor are replaced.
const PREFIX = "nesydrop:record:";

/** Saves rows as a CSV file. As in the exports, text that a spreadsheet would run gets a leading apostrophe. */
function download(name, rows) {
  const cell = (text) => `"${String(text ?? "").replace(/^(?=\s*[=+\-@]|[\t\r\n'])/, "'").replaceAll('"', '""')}"`;
  const text = "\ufeff" + rows.map((row) => row.map(cell).join(",") + "\r\n").join("");
  element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: name }).click();
}

/** Each record has a storage key of its own, so that two tabs never overwrite each other. */
class Records {
  /** `concerns` picks this page's records: every local file, or every page of a server, shares one storage. */
  constructor(page, concerns) {
    Object.assign(this, { page, concerns, unstored: new Map() });
    const received = new Set(page.received);
    this.load();
    this.received = this.all.filter((record) => received.has(record.record_id)).length;
    for (const record of this.stored()) if (received.has(record.record_id)) this.forget(record);
    this.load();
  }

  stored() {
    try {
      return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map((key) => JSON.parse(localStorage.getItem(key)));
    } catch {
      return []; // Storage is switched off.
    }
  }

  /** Reads storage again. `all` is oldest first, and `standing` leaves out undos and what they cancel. */
  load() {
    const known = [...new Map([...this.stored().map((record) => [record.record_id, record]), ...this.unstored]).values()];
    known.sort((a, b) => a.recorded_at.localeCompare(b.recorded_at));
    this.undone = new Set(known.map((record) => record.undoes));
    const stands = (record) => record.outcome !== "undo" && !this.undone.has(record.record_id);
    this.all = known.filter((record) => record.page === this.page.folder || this.concerns(record));
    this.standing = this.all.filter(stands);
    this.latest = new Map(this.standing.map((record) => [enrolmentOf(record), record]));
    this.optedOut = new Set();
    for (const { outcome, id_student } of known.filter(stands)) {
      if (outcome === "opted_out") this.optedOut.add(id_student);
      if (outcome === "opted_in") this.optedOut.delete(id_student);
    }
    this.newest = Date.parse(known.at(-1)?.recorded_at) || 0;
  }

  keep(record) {
    try {
      localStorage.setItem(PREFIX + record.record_id, JSON.stringify(record));
      this.unstored.delete(record.record_id);
    } catch {
      this.unstored.set(record.record_id, record); // Storage is off or full, which the page says.
    }
  }

  forget({ record_id }) {
    if (!this.unstored.delete(record_id)) localStorage.removeItem(PREFIX + record_id);
  }

  /** The university's date, wherever the reader is. Swedish dates are ISO. */
  get today() {
    return new Date().toLocaleDateString("sv", { timeZone: this.page.timeZone });
  }

  /** A second outcome on one day replaces the first, unless that is already in a file. */
  add({ code_module, code_presentation, id_student }, outcome, details) {
    const enrolment = { code_module, code_presentation, id_student };
    const earlier = this.latest.get(enrolmentOf(enrolment));
    if (this.isDraft(earlier) && ![outcome, earlier.outcome].some((one) => LASTING.includes(one))) this.forget(earlier);
    this.newest = Math.max(Date.now(), this.newest + 1);
    const random = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0")).join("");
    const recorded_at = new Date(this.newest).toISOString();
    this.keep({ ...enrolment, date: this.today, outcome, ...details, recorded_at, record_id: `r${random}`, page: this.page.folder });
  }

  isDraft(record) {
    return Boolean(record?.page) && !record.saved && record.date === this.today;
  }

  /** A record that never left this browser is simply deleted. */
  undo(record, staff) {
    if (record.page && !record.saved) this.forget(record);
    else this.add(record, "undo", { staff, undoes: record.record_id });
  }

  /** Every file holds all that is not yet received, so a lost file loses nothing. */
  save(owner) {
    this.load();
    const name = `contacts-${owner}-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}.csv`;
    download(name, [COLUMNS, ...this.all.map((record) => COLUMNS.map((column) => record[column]))]);
    for (const record of this.all) this.keep({ ...record, saved: record.saved ?? this.today });
  }
}

function enrolmentOf({ code_module, code_presentation, id_student }) {
  return JSON.stringify([code_module, code_presentation, id_student]);
}
