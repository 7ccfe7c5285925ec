import { Component, type ReactNode } from "react";

/** Keeps the top bar standing when a page cannot be drawn. */
export class Guard extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <div className="state problem" role="alert">
        <strong>This view could not be drawn</strong>
        <span>{this.state.error.message}</span>
        <button type="button" onClick={() => location.reload()}>
          Reload
        </button>
      </div>
    );
  }
}
