"""The settings that bring no column into a query, as of Superset 6.1. Every other setting counts."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A plug-in may ask for any column, whatever its settings are.
CHART_TYPES = _words("""
    ag-grid-table area bar big_number big_number_total box_plot bubble bubble_v2 bullet cal_heatmap cartodiagram chord
    compare country_map deck_arc deck_contour deck_geojson deck_grid deck_heatmap deck_hex deck_multi deck_path
    deck_polygon deck_scatter deck_screengrid dist_bar dual_line echarts_area echarts_timeseries echarts_timeseries_bar
    echarts_timeseries_line echarts_timeseries_scatter echarts_timeseries_smooth echarts_timeseries_step funnel
    gantt_chart gauge_chart graph_chart handlebars heatmap heatmap_v2 histogram histogram_v2 horizon line mapbox
    mixed_timeseries paired_ttest para partition pie pivot_table pivot_table_v2 pop_kpi radar rose sankey sankey_v2
    sunburst sunburst_v2 table time_pivot time_table tree_chart treemap treemap_v2 waterfall word_cloud world_map""")

_BOOKKEEPING = """
    cache_timeout chart_id dashboardId dashboard_id dashboards datasource datasource_id datasource_name datasource_type
    force queryFields query_mode remote_id import_time result_format result_type slice_id slice_name
    temporal_columns_lookup url_params viz_type"""
# These show other charts, which are readers themselves.
_OTHER_CHARTS = "annotation_layers deck_slices selected_chart"
# These limit, sort or rework what the other settings have asked for.
_OF_THE_RESULT = """
    aggregateFunction aggregation applied_time_extras bins colOrder colSubTotals colTotals column_collection
    column_config combineMetric compare_lag comparison_type conditional_formatting contribution contributionMode
    country_fieldtype cumulative custom_form_data domain_granularity filter_nulls forecastEnabled forecastInterval
    forecastPeriods forecastSeasonalityDaily forecastSeasonalityWeekly forecastSeasonalityYearly freq
    group_others_when_limit_reached include_series include_time is_rowcount is_timeseries js_agg_function
    js_data_mutator limit metricsLayout min_periods normalize normalize_across normalized num_period_compare order_bars
    order_desc pandas_aggfunc partition_limit partition_threshold percent_calculation_type percent_metric_calculation
    post_processing relative_end relative_start resample_method resample_rule rolling_periods rolling_type root_node_id
    rowOrder rowSubTotals rowTotals row_limit row_offset series_limit server_page_length server_pagination
    show_empty_columns show_totals significance_level since sort_by_metric sort_series_ascending sort_series_type
    sort_x_axis sort_y_axis stackDimension start_date_offset subdomain_granularity threshold_for_other time_compare
    time_grain_sqla time_offsets time_range time_range_endpoints time_series_option time_shift timeseries_limit
    transposePivot truncate_metric until whiskerOptions whisker_options x_axis_sort x_axis_sort_asc x_axis_sort_series
    x_axis_sort_series_ascending"""
_OF_THE_LOOK = """
    align_pn allow_rearrange_columns allow_render_html animation area autozoom bar_stacked baseEdgeWidth baseNodeSize
    border_color border_width bottom_margin break_points cellSize cell_padding cell_radius cell_size
    chart_background_border_radius chart_background_color chart_size child_label_position clustering_radius
    colSubtotalPosition color_breakpoints color_by color_by_primary_axis color_picker color_pn color_scheme
    color_scheme_type compare_suffix comparison_color_enabled comparison_color_scheme comparison_font_size
    comparison_range_label contours currency_format dashboard_color_scheme date_format date_time_format decrease_color
    decrease_label default_breakpoint_color donut draggable echart_options edgeLength edgeSymbol emphasis
    enable_icon_javascript_mode enable_icons enable_label_javascript_mode enable_labels end_angle equal_date_size
    extruded fill_color_picker filled font_size force_max_interval force_timestamp_formatting friction global_opacity
    gravity grid_size handlebarsTemplate header_font_size horizon_color_scale icon_javascript_config_generator icon_size
    icon_size_unit icon_url include_search increase_color increase_label initialTreeDepth innerRadius intensity
    interval_color_indices intervals is_circle js_onclick_href js_tooltip label_color label_colors
    label_javascript_config_generator label_line label_position label_property_name label_size label_size_unit
    label_template label_type labels_outside layer_configs layout left_margin legendMargin legendOrientation legendSort
    legendType legend_format legend_position legend_type liftvalue_precision line_interpolation line_type line_width
    line_width_unit linear_color_scheme link_length logAxis logXAxis logYAxis log_scale map_label_colors map_view
    mapbox_color mapbox_style markerEnabled markerSize marker_labels marker_line_labels marker_lines markers markup_type
    max_bubble_size max_radius max_val metric_name_font_size min_radius min_val minorSplitLine minorTicks multiplier
    node_label_position num_buckets number_format only_total opacity orient orientation outerRadius overlap
    own_color_scheme page_length percentDifferenceFormat percentage_threshold point_radius_scale point_radius_unit
    point_unit pvalue_precision radius_pixels range_labels ranges render_while_dragging repulsion reverse_long_lat
    rich_tooltip roam roseType rose_area_proportion rotation round_cap rowSubtotalPosition select_country selectedMode
    seriesType series_height shared_label_colors showSymbolThreshold showTooltipPercentage showTooltipTotal
    show_axis_tick show_bar_value show_brush show_bubbles show_cell_bars show_controls show_datatable
    show_extra_controls show_labels show_labels_threshold show_legend show_metric_name show_percentage show_pointer
    show_progress show_query_identifiers show_split_line show_timestamp show_tooltip_labels show_total show_trend_line
    show_upper_labels show_value show_values show_x_axis show_x_axis_min_max_labels show_y_axis
    show_y_axis_min_max_labels size_from size_to split_number stack stacked_style start_angle start_y_axis_at_zero steps
    stroke_color_picker stroke_width stroked styleTemplate subcategories subheader subheader_font_size subtitle
    subtitle_font_size symbol symbolSize table_filter table_timestamp_format target_color_picker time_format
    time_range_fixed time_shift_color tooltipSizeFormat tooltipSortByMetric tooltipTimeFormat tooltipValuesFormat
    tooltip_label_type tooltip_template total_color total_label treemap_ratio truncateXAxis truncateYAxis url
    valueFormat value_bounds value_formatter viewport viewport_latitude viewport_longitude viewport_zoom xAxisBounds
    xAxisForceCategorical xAxisFormat xAxisLabelInterval xAxisLabelRotation x_axis_forma x_axis_format x_axis_label
    x_axis_number_format x_axis_showminmax x_axis_time_bounds x_axis_time_format x_axis_title x_axis_title_margin
    x_log_scale x_ticks_layout xscale_interval yAxisIndex yAxisLabelRotation yAxisTitle y_axis_bounds y_axis_format
    y_axis_label y_axis_showminmax y_axis_title y_axis_title_margin y_axis_title_position y_log_scale yscale_interval
    zoomable"""
_OF_A_MATRIX = """
    matrixify_all_sort_by_columns matrixify_all_sort_by_rows matrixify_cell_title_template matrixify_charts_per_row
    matrixify_dimension_selection_mode_columns matrixify_dimension_selection_mode_rows matrixify_enable
    matrixify_enable_horizontal_layout matrixify_enable_vertical_layout matrixify_fit_columns_dynamically
    matrixify_mode_columns matrixify_mode_rows matrixify_row_height matrixify_show_column_headers
    matrixify_show_row_labels matrixify_topn_order_columns matrixify_topn_order_rows matrixify_topn_value_columns
    matrixify_topn_value_rows"""
OF_A_CHART = _words(f"{_BOOKKEEPING} {_OTHER_CHARTS} {_OF_THE_RESULT} {_OF_THE_LOOK} {_OF_A_MATRIX}")

OF_A_DASHBOARD = _words("""
    chart_configuration color_namespace color_scheme color_scheme_domain cross_filters_enabled expanded_slices
    filter_bar_orientation global_chart_configuration import_time label_colors map_label_colors native_filter_migration
    positions refresh_frequency remote_id shared_label_colors show_chart_timestamps show_native_filters stagger_refresh
    stagger_time timed_refresh_immune_slices""")
FILTER_TYPES = _words("filter_range filter_select filter_time filter_timecolumn filter_timegrain")
OF_A_FILTER = _words("""
    cascadeParentIds chartsInScope creatable defaultToFirstItem description enableEmptyFilter enableSingleValue
    filterState filterType id inverseSelection isInstant multiSelect name operatorType ownState requiredFirst scope
    searchAllOptions sortAscending tabsInScope targets time_grain_sqla time_grains time_range title type __cache""")
