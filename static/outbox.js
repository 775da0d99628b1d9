// Answers that the server has not acknowledged. They are in localStorage, so they survive a reload.

export class Outbox {
  constructor(prefix) {
    this.prefix = prefix;
  }

  // Storage can be full or switched off. The answer is then still retried, for as long as the page is open.
  #guarded(use, otherwise) {
    try {
      return use(localStorage);
    } catch {
      return otherwise;
    }
  }

  put(request) {
    this.#guarded((storage) => storage.setItem(this.prefix + request.url, JSON.stringify(request)));
  }

  remove(request) {
    this.#guarded((storage) => storage.removeItem(this.prefix + request.url));
  }

  all() {
    const own = (storage) => Object.keys(storage).filter((key) => key.startsWith(this.prefix));
    return this.#guarded((storage) => own(storage).map((key) => JSON.parse(storage.getItem(key))), []);
  }
}
